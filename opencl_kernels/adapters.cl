#include "dialect.clh"
#include "adapters.h"
