#include "dialect.clh"
#include "select.h"
