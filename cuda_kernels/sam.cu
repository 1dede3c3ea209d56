// The code that both dialects share is in pyswgpu/kernels/mapping/.
#include "dialect.cuh"
#include "mapping/sam.h"
