// The code that both dialects share is in pyswgpu/kernels/mapping/.
#include "dialect.clh"
#include "mapping/finding.h"
#include "mapping/bands.h"
