// The code that both dialects share is in pyswgpu/kernels/mapping/.
#include "dialect.clh"
#include "mapping/records.h"
#if VECTORS
#include "chunk_cpu.clh"
#else
#include "mapping/chunk.h"
#endif
#include "mapping/finding.h"
#include "mapping/listing.h"
