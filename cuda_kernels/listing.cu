// The code that both dialects share is in pyswgpu/kernels/mapping/.
#include "dialect.cuh"
#include "mapping/records.h"
#include "mapping/chunk.h"
#include "mapping/finding.h"
#include "mapping/listing.h"
