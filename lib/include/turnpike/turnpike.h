// All of Turnpike's C++ API but openmp.h.
#pragma once

#include "turnpike/audio_model.h"
#include "turnpike/cells.h"
#include "turnpike/conv.h"
#include "turnpike/crf.h"
#include "turnpike/dense.h"
#include "turnpike/elementwise.h"
#include "turnpike/formula.h"
#include "turnpike/jit.h"
#include "turnpike/matmul.h"
#include "turnpike/network.h"
#include "turnpike/pool.h"
#include "turnpike/recurrent.h"
#include "turnpike/rows.h"
#include "turnpike/training.h"
