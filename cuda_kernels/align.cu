#include "dialect.cuh"
#include "pairs.h"
#include "stripe.h"
#include "align.h"
