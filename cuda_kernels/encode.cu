#include "dialect.cuh"
#include "encode.h"
