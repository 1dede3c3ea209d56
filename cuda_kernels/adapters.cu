// The code that both dialects share is in pyswgpu/kernels/adapters.h.
#include "dialect.cuh"
#include "adapters.h"
