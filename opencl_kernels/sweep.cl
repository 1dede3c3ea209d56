// Scores every row sequence against every column sequence, in the shape that suits a GPU.
#include "dialect.clh"
#include "cells.clh"
#include "wavefront.h"
