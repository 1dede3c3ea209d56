#include "dialect.cuh"
#include "sites.h"
