// The code that both dialects share is in pyswgpu/kernels/series.h.
#include "dialect.cuh"
#include "pairs.h"
#include "pair_fill.h"
#include "series.h"
