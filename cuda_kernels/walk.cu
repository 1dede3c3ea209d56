#include "dialect.cuh"
#include "walk.h"
