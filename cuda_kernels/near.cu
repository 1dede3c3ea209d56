// The code that both dialects share is in pyswgpu/kernels/near.h.
#include "dialect.cuh"
#include "near.h"
