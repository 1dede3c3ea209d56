#include "dialect.clh"
#include "pairs.h"
#if VECTORS
#include "stripe_cpu.clh"
#else
#include "stripe.h"
#endif
#include "tiles.h"
