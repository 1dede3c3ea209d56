// The code that both dialects share is in pyswgpu/kernels/long_reads/.
#include "dialect.cuh"
#include "long_reads/team.h"
#include "long_reads/sides.h"
#include "long_reads/cells.h"
#include "long_reads/kernels.h"
