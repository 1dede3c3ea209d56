// All that a kernel needs to find a read's places, once it has a way to advance a chunk.

#include "mapping/bits.h"
#include "mapping/genome.h"
#include "mapping/team.h"
#include "mapping/band.h"
#include "mapping/pieces.h"
#include "mapping/sieve.h"
#include "mapping/places.h"
#include "mapping/seeds.h"
#include "mapping/search.h"
