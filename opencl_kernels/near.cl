#include "dialect.clh"
#include "near.h"
