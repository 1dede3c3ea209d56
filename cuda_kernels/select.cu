// The code that both dialects share is in pyswgpu/kernels/select.h.
#include "dialect.cuh"
#include "select.h"
