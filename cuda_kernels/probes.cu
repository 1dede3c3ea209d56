#include "dialect.cuh"
#include "probes.h"
