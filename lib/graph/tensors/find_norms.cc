// Older exporters spell a layer norm out, and an RMS norm too:
//
//   d = x - mean(x)   or   d = x
//   y = d / sqrt(mean(d * d) + epsilon)
#include <cmath>

#include "graph/tensors/passes.h"

namespace turnpike::detail::tensors {
namespace {

class Matcher {
 public:
  explicit Matcher(const Graph& graph) : nodes_(graph.nodes) {}

  [[nodiscard]] std::optional<Node> norm_at(int n) const {
    if (is(n, FormulaOp::div)) return norm_of(from(n, 0), from(n, 1));
    for (int side = 0; side < 2 && is(n, FormulaOp::mul); ++side) {
      const int inverse = from(n, side);
      if (is(inverse, FormulaOp::div) && number(from(inverse, 0)) == 1)
        return norm_of(from(n, 1 - side), from(inverse, 1));
    }
    return {};
  }

 private:
  [[nodiscard]] int from(int n, int i) const { return nodes_[n].from[i]; }
  [[nodiscard]] bool is(int n, FormulaOp op) const {
    return nodes_[n].as<Elementwise>() != nullptr && nodes_[n].as<Elementwise>()->op == op;
  }
  // NaN for what is not one constant.
  [[nodiscard]] float number(int n) const {
    const auto* constant = nodes_[n].as<Constant>();
    if (constant == nullptr || constant->values->floats.size() != 1) return NAN;
    return constant->values->floats[0];
  }
  [[nodiscard]] const Indices* mean_axes(int n) const {
    const auto* reduce = nodes_[n].as<Reduce>();
    return reduce != nullptr && reduce->kind == ReductionOp::mean ? &reduce->axes : nullptr;
  }
  // The x of x - mean(x), or -1.
  [[nodiscard]] int centred(int n, const Indices& axes) const {
    if (!is(n, FormulaOp::sub)) return -1;
    const Indices* own = mean_axes(from(n, 1));
    return own != nullptr && *own == axes && from(from(n, 1), 0) == from(n, 0) ? from(n, 0) : -1;
  }

  [[nodiscard]] std::optional<Node> norm_of(int d, int root) const {
    if (!is(root, FormulaOp::sqrt) || !is(from(root, 0), FormulaOp::add)) return {};
    int mean = from(from(root, 0), 0);
    int offset = from(from(root, 0), 1);
    if (mean_axes(mean) == nullptr) std::swap(mean, offset);
    const Indices* axes = mean_axes(mean);
    const float epsilon = number(offset);
    if (axes == nullptr || !(epsilon >= 0) || std::isinf(epsilon)) return {};
    const int square = from(mean, 0);
    if (!(is(square, FormulaOp::pow) && number(from(square, 1)) == 2) &&
        !(is(square, FormulaOp::mul) && from(square, 0) == from(square, 1)))
      return {};
    const int x = centred(d, *axes);
    const bool rms = x < 0;
    if (from(square, 0) != d && (rms || centred(from(square, 0), *axes) != x)) return {};
    if (nodes_[square].shape != nodes_[d].shape) return {};
    return Node{Normalize{*axes, epsilon, rms}, Type::float32, nodes_[d].shape, {rms ? d : x}};
  }

  const std::vector<Node>& nodes_;
};

}  // namespace

void find_norms(Graph& graph) {
  const Matcher matcher(graph);
  for (int n = 0; n < std::ssize(graph.nodes); ++n) {
    std::optional<Node> norm = matcher.norm_at(n);
    if (norm && norm->shape == graph.nodes[n].shape) graph.nodes[n] = *std::move(norm);
  }
}

}  // namespace turnpike::detail::tensors
