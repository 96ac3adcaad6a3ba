// What it costs to load an ONNX model.
#pragma once

#include "bench/problem.h"

namespace bench {

// Loads the model once, in "automatic" or the peer of that name, and prints the time as JSON, with
// Turnpike's memory. Only a process's first load generates all of its code.
void print_load(const Problem& problem, const std::string& contestant);

}  // namespace bench
