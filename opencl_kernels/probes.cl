#include "dialect.clh"
#include "probes.h"
