#pragma once

#include "bench/problem.h"

namespace bench {

// None unless the layer's sizes are among those that are compiled in.
std::vector<Call> fixed_layers(Problem& p);

}  // namespace bench
