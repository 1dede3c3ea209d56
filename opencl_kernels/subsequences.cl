// The code that both dialects share is in pyswgpu/kernels/subsequences.h.
#include "dialect.clh"
#include "subsequences.h"
