// What the graphs of audio models and of networks have in common.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "contract/program.h"
#include "ops/formula_builder.h"

namespace turnpike::detail {

// How often each node is read, by the outputs and by the nodes that they need.
template <typename Node>
std::vector<int> reads_of(const std::vector<Node>& nodes, std::span<const int> outputs) {
  std::vector<int> reads(nodes.size());
  for (const int output : outputs) ++reads[output];
  for (std::size_t n = nodes.size(); n-- > 0;) {
    if (reads[n] == 0) continue;
    for (const int from : nodes[n].from) ++reads[from];
  }
  return reads;
}

// Of an operation, or else an activation. Each graph has its own use for the identity.
inline const char* formula_name(std::optional<FormulaOp> op, ActivationKind kind,
                                const char* identity) {
  static constexpr std::array<const char*, kActivationKinds> kActivations = {
      "",           "relu",         "sigmoid",
      "tanh",       "hard_sigmoid", "softsign",
      "softplus",   "leaky_relu",   "thresholded_relu",
      "elu",        "affine",       "scaled_tanh",
      "gelu",       "gelu_tanh",    "silu",
      "hard_swish", "clamp",        "selu"};
  if (op) return kOpNames[static_cast<std::size_t>(*op)];
  return kind == ActivationKind::identity ? identity : kActivations[static_cast<std::size_t>(kind)];
}

}  // namespace turnpike::detail
