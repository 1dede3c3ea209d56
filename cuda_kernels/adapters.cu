#include "dialect.cuh"
#include "adapters.h"
