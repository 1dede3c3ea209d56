// The code that both dialects share is in pyswgpu/kernels/probes.h.
#include "dialect.cuh"
#include "probes.h"
