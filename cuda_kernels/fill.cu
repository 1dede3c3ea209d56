#include "dialect.cuh"
#include "fill.h"
