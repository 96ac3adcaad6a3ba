// What the ONNX Runtime peer's files share.
#pragma once

#include "bench/peers/onnx_graph.h"
#include "bench/peers/peers.h"

namespace bench::onnx {

// Adds the nodes of an activation with its default parameters.
void activate(OnnxGraph& g, tp::ActivationKind kind, const std::string& x, const std::string& y);

Ways conv_ways(Problem& p, int threads);
Ways matmul_ways(Problem& p, int threads);

}  // namespace bench::onnx
