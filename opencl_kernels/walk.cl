#include "dialect.clh"
#include "walk.h"
