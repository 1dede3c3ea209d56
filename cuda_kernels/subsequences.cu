// The code that both dialects share is in pyswgpu/kernels/subsequences.h.
#include "dialect.cuh"
#include "subsequences.h"
