// The code that both dialects share is in pyswgpu/kernels/lines.h.
#include "dialect.cuh"
#include "lines.h"
