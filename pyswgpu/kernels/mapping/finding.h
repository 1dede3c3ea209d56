// All that a kernel needs to find a read's places.

#define CHUNK 16  // diagonals
#define OUTSIDE (-20000)  // the score of a column beyond the record, which no alignment can make up for
// A chunk's cells are also read one by one.
typedef short __attribute__((may_alias)) Cell;

#include "mapping/bits.h"
#include "mapping/records.h"
#include "mapping/genome.h"
#if VECTORS
#include "chunk_cpu.clh"
#else
#include "mapping/chunk.h"
#endif
#include "mapping/team.h"
#include "mapping/band.h"
#include "mapping/places.h"
#include "mapping/seeds.h"
