#include "dialect.clh"
#include "encode.h"
