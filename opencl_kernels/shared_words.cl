// The code that both dialects share is in pyswgpu/kernels/shared_words.h.
#include "dialect.clh"
#include "shared_words.h"
