#include "dialect.cuh"
#include "select.h"
