// The code that both dialects share is in pyswgpu/kernels/encode.h.
#include "dialect.clh"
#include "encode.h"
