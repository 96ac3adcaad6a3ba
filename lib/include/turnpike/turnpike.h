// All of Turnpike's C++ API but openmp.h.
#pragma once

#include "turnpike/cells.h"
#include "turnpike/crf.h"
#include "turnpike/dense.h"
#include "turnpike/elementwise.h"
#include "turnpike/jit.h"
#include "turnpike/pool.h"
#include "turnpike/recurrent.h"
#include "turnpike/rows.h"
#include "turnpike/training.h"
