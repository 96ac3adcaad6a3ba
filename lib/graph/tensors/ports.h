// Fits a descriptor to the inputs and outputs that a file declares.
#pragma once

#include "graph/tensors/lowering.h"

namespace turnpike::detail::tensors {

struct Ports {
  std::vector<TensorInfo> inputs;  // of the graph, so without those that are constant
  std::vector<TensorInfo> outputs;
  std::vector<Carry> carried;
  Graph graph;
};

// Settles the shape of each input, and translates the source with those.
Ports translate(const NetworkSource& source, const NetworkDesc& desc, const Options& options);

}  // namespace turnpike::detail::tensors
