// The code that both dialects share is in pyswgpu/kernels/long_reads/.
#include "dialect.clh"
#include "long_reads/team.h"
#include "long_reads/sides.h"
#if VECTORS
#include "row_cpu.clh"
#include "straying_cpu.clh"
#else
#include "long_reads/cells.h"
#endif
#include "long_reads/kernels.h"
