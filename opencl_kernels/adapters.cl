// The code that both dialects share is in pyswgpu/kernels/adapters.h.
#include "dialect.clh"
#include "adapters.h"
