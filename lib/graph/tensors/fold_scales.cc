// A product with constant weights takes in what follows it and is the same for all positions: a
// bias, a batch norm, a scale. What comes before it stays, since padding would not share it.
#include <algorithm>
#include <cmath>

#include "graph/tensors/passes.h"
#include "runtime/budget.h"

namespace turnpike::detail::tensors {
namespace {

// The constant as one finite value for each index along the axis, if that is all it has.
std::optional<std::vector<float>> along(const Node& node, const Shape& shape, Index axis) {
  const auto* constant = node.as<Constant>();
  if (constant == nullptr) return {};
  const std::vector<float>& values = constant->values->floats;
  const Index own = axis - std::ssize(shape) + std::ssize(node.shape);
  if (values.size() != 1 && (own < 0 || node.shape[own] != std::ssize(values))) return {};
  Budget::spend("scales and biases", shape[axis], 2 * kFloatBytes);
  if (!std::ranges::all_of(values, [](float v) { return std::isfinite(v); })) return {};
  return values.size() == 1 ? std::vector(shape[axis], values[0]) : values;
}

bool take_in(Affine& affine, FormulaOp op, const std::vector<float>& values) {
  const bool shifts = op == FormulaOp::add || op == FormulaOp::sub;
  if (shifts) {
    affine.shift.resize(values.size(), -0.0f);
  } else {
    affine.scale.resize(values.size(), 1);
  }
  for (std::vector<float>* part : {&affine.scale, &affine.shift}) {
    for (std::size_t i = 0; i < part->size() && (!shifts || part == &affine.shift); ++i) {
      float& v = (*part)[i];
      v = shifts                 ? v + (op == FormulaOp::add ? values[i] : -values[i])
          : op == FormulaOp::mul ? v * values[i]
                                 : v / values[i];
      if (!std::isfinite(v)) return false;
    }
  }
  return true;
}

}  // namespace

void fold_scales(Graph& graph) {
  const std::vector<int> reads = graph.count_reads();
  for (Node& node : graph.nodes) {
    const auto* formula = node.as<Elementwise>();
    if (formula == nullptr || formula->op < FormulaOp::add || formula->op > FormulaOp::div)
      continue;
    const FormulaOp op = formula->op.value_or(FormulaOp::add);
    const int sides = op == FormulaOp::add || op == FormulaOp::mul ? 2 : 1;
    for (int side = 0; side < sides; ++side) {
      const Node& source = graph.nodes[node.from[side]];
      const bool convolves = source.as<Convolve>() != nullptr;
      if ((!convolves && source.as<Multiply>() == nullptr) || reads[node.from[side]] != 1 ||
          source.shape != node.shape || graph.nodes[source.from[1]].as<Constant>() == nullptr)
        continue;
      const auto values = along(graph.nodes[node.from[1 - side]], node.shape,
                                convolves ? 1 : std::ssize(node.shape) - 1);
      if (!values) continue;
      Node product = source;
      if (take_in(convolves ? std::get<Convolve>(product.kind).affine
                            : std::get<Multiply>(product.kind).affine,
                  op, *values)) {
        node = std::move(product);
        break;
      }
    }
  }
}

}  // namespace turnpike::detail::tensors
