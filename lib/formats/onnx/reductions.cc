// The operators that reduce axes to one value.
#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

// Calls along(x, axes) unless there are no axes, for which a reduction leaves x as it is.
template <typename Along>
Tensor reduced(const Node& n, Tensor x, const Along& along) {
  Indices axes = axes_of(n.list("axes", 1).value_or(Indices()), x.rank());
  if (axes.empty() && !n.flag("noop_with_empty_axes")) axes = range(0, x.rank());
  if (axes.empty()) return x;
  std::ranges::sort(axes);
  const Tensor y = along(x, axes);
  return n.flag("keepdims", true) ? y : squeeze(y, axes);
}

Tensor reduced(const Node& n, ReductionOp kind, Tensor x) {
  return reduced(n, x, [&](Tensor all, const Indices& axes) { return reduce(kind, all, axes); });
}

Tensor sum(const Node& n, Tensor x) { return n.wrapped(reduced(n, ReductionOp::sum, x)); }

// Of no values at all, it is the far end of the type.
template <ReductionOp kKind>
Results extreme(const Node& n) {
  const Tensor y = reduced(n, kKind, n[0]);
  const DataType type = n.value(0).type;
  if (n[0].count() != 0 || y.type() != Type::int64 || type == DataType::int64) return y;
  const Tensor half = like(y, std::ldexp(1, 8 * static_cast<int>(bytes_of(type)) - 1));
  const Tensor lowest = is_signed(type) ? like(y, 0) - half : like(y, 0);
  return expand(kKind == ReductionOp::max ? lowest : n.wrapped(lowest - like(y, 1)), y.shape());
}

Results l2(const Node& n) {
  const Tensor x = cast(n[0], Type::float32);
  return cast(apply(FormulaOp::sqrt, {reduced(n, ReductionOp::sum, x * x)}), n[0].type());
}

template <ReductionOp kKind>
Results position(const Node& n) {
  const Tensor x = n[0];
  const Index axis = n.axis(0);
  const Index last = x.size(axis) - 1;
  require(last >= 0, {"axis ", axis, " has no values"});
  const bool from_end = n.flag("select_last_index");
  Tensor y = reduce(kKind, from_end ? slice(x, axis, last, last + 1, -1) : x, {axis});
  if (from_end) y = n.builder().integers({}, {last}) - y;
  return Value(n.flag("keepdims", true) ? y : squeeze(y, {axis}), DataType::int64);
}

constexpr std::string_view kUsual = "axes keepdims noop_with_empty_axes";

constexpr Operator kReductions[] = {
    {"ArgMax", 1, "axis keepdims select_last_index", position<ReductionOp::argmax>},
    {"ArgMin", 1, "axis keepdims select_last_index", position<ReductionOp::argmin>},
    {"ReduceL1", 2, kUsual, [](auto& n) { return sum(n, apply(FormulaOp::abs, {n[0]})); }},
    {"ReduceL2", 2, kUsual, l2},
    {"ReduceMax", 2, kUsual, extreme<ReductionOp::max>},
    {"ReduceMean", 2, kUsual, [](auto& n) { return reduced(n, ReductionOp::mean, n[0]); }},
    {"ReduceMin", 2, kUsual, extreme<ReductionOp::min>},
    {"ReduceProd", 2, kUsual,
     [](auto& n) { return n.wrapped(reduced(n, n[0], tensors::reduce_product)); }},
    {"ReduceSum", 2, kUsual, [](auto& n) { return sum(n, n[0]); }},
    {"ReduceSumSquare", 2, kUsual, [](auto& n) { return sum(n, n[0] * n[0]); }},
};

}  // namespace

Operators reduction_operators() { return kReductions; }

}  // namespace turnpike::detail::formats::onnx
