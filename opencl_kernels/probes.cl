// The code that both dialects share is in pyswgpu/kernels/probes.h.
#include "dialect.clh"
#include "probes.h"
