// The code that both dialects share is in pyswgpu/kernels/near.h.
#include "dialect.clh"
#include "near.h"
