// The code that both dialects share is in pyswgpu/kernels/series.h.
#include "dialect.clh"
#include "pairs.h"
#if VECTORS
#include "pair_fill_cpu.clh"
#else
#include "pair_fill.h"
#endif
#include "series.h"
