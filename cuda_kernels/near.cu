#include "dialect.cuh"
#include "near.h"
