#include "dialect.cuh"
#include "pairs.h"
#include "stripe.h"
#include "tiles.h"
