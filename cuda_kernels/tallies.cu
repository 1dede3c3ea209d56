// The code that both dialects share is in pyswgpu/kernels/tallies.h.
#include "dialect.cuh"
#include "tallies.h"
