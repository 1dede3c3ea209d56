#include "dialect.clh"
#include "fill.h"
