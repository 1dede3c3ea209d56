// The kernels that place long reads. Each file needs some of those above it.

#include "long_reads/anchoring.h"
#include "long_reads/chaining.h"
#include "long_reads/fill.h"
#include "long_reads/extend.h"
#include "long_reads/walk.h"
#include "long_reads/slots.h"
#include "long_reads/narrowing.h"
#include "long_reads/align.h"
#include "long_reads/counting.h"
#include "long_reads/describe.h"
