// All of Turnpike's C++ API but openmp.h.
#pragma once

#include "turnpike/cells.h"
#include "turnpike/dense.h"
#include "turnpike/elementwise.h"
#include "turnpike/jit.h"
#include "turnpike/recurrent.h"
