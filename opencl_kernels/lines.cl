// The code that both dialects share is in pyswgpu/kernels/lines.h.
#include "dialect.clh"
#include "lines.h"
