// The code that both dialects share is in pyswgpu/kernels/sites.h.
#include "dialect.cuh"
#include "sites.h"
