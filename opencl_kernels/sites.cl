#include "dialect.clh"
#include "sites.h"
