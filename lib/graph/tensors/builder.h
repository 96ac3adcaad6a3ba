// Makes the graph of a network. A reader translates each of its operators into a few calls:
//
//   const Tensor y = activate(ActivationKind::relu, matmul(x, transpose(w, {1, 0})) + bias);
//
// Every function checks its arguments, and throws a Failure that a reader puts its own context in
// front of. Axes count from 0, and are never negative. Whatever follows from constants alone is
// computed at once, exactly for integers. Moving values about costs nothing until they are used.
#pragma once

#include <map>
#include <span>

#include "graph/tensors/graph.h"

namespace turnpike::detail::tensors {

// Far above any small model, and low enough that nothing computed from them overflows.
inline constexpr Index kMostAxes = 16;
inline constexpr Index kMostValues = Index{1} << 28;  // of a tensor, and along an axis
inline constexpr Index kMostNodes = Index{1} << 20;

// The number of values in a shape from a file. It fails past the limits, or on a negative size.
Index checked_count_of(const Shape& shape);

class Builder;

// References into a node stay valid only until the next node is added.
struct Tensor {
  Builder* builder = nullptr;
  int number = 0;

  [[nodiscard]] const Node& node() const;
  [[nodiscard]] Type type() const { return node().type; }
  [[nodiscard]] Shape shape() const { return node().shape; }
  [[nodiscard]] Index rank() const { return std::ssize(node().shape); }
  [[nodiscard]] Index size(Index axis) const { return node().shape[axis]; }
  [[nodiscard]] Index count() const { return count_of(node().shape); }
  // An empty tensor is always constant.
  [[nodiscard]] bool is_constant() const { return node().as<Constant>() != nullptr; }
  // Of a constant. They live as long as the builder.
  [[nodiscard]] const Values& values() const { return *node().as<Constant>()->values; }
};

class Builder {
 public:
  // Constants are computed with the kernels that these options pick.
  explicit Builder(const Options& options);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Tensor input(Type type, Shape shape);
  // The values fill the shape.
  Tensor constant(Type type, Shape shape, Values values);
  Tensor floats(Shape shape, std::vector<float> values);
  Tensor integers(Shape shape, Indices values);
  Tensor scalar(Type type, double value);
  // For a node that has been checked.
  Tensor add(Node node);
  Graph finish(std::span<const Tensor> outputs) &&;

  Graph graph;

 private:
  Constant fold(const Node& node);

  Options options_;
  // Of constants, by their number and the order: each step of an unrolled loop asks for the same.
  std::map<std::pair<int, Indices>, std::shared_ptr<const Values>> transposed_;
};

inline const Node& Tensor::node() const { return builder->graph.nodes[number]; }

// ---- Moving values of any type

Tensor reshape(Tensor x, Shape shape);
// Axis i of the result is axis order[i] of x.
Tensor transpose(Tensor x, Indices order);
// The indices first, first + step, ... are all within the axis. The step may be negative.
Tensor slice(Tensor x, Index axis, Index first, Index count, Index step = 1);
// The axis gets one entry for each index. These are within it, and not negative.
Tensor take(Tensor x, Index axis, Indices indices);
// The shape that two broadcast to, by NumPy's rules.
Shape broadcast(const Shape& a, const Shape& b);
// x must broadcast to exactly this shape.
Tensor expand(Tensor x, Shape shape);
Tensor join(std::span<const Tensor> parts, Index axis);
inline Tensor join(std::initializer_list<Tensor> parts, Index axis) {
  return join(std::span(parts), axis);
}
// Puts the scalar `value` around an axis. A negative amount cuts.
Tensor pad(Tensor x, Index axis, Index before, Index after, Tensor value);
// The axis becomes two: `count` windows, each `stride` after the one before, and their `taps`.
Tensor windows(Tensor x, Index axis, Index count, Index stride, Index taps, Index dilation = 1);
// The axes of `indices` take the place of the axis. Here and in scatter, a negative index counts
// from the end, and one that is out of range fails: now if it is constant, or else in that run.
Tensor gather(Tensor x, Index axis, Tensor indices);
// x with some parts replaced by `updates`, or combined with them by add, mul, min or max. The last
// axis of `indices` holds the leading indices of a part.
Tensor scatter(Tensor x, Tensor indices, Tensor updates, std::optional<FormulaOp> combine = {});

// ---- Formulas. Operands are broadcast.

// The operands have one type, but for the boolean that `select` starts with. A comparison gives
// booleans. Booleans have min, max, the comparisons and select. Integers also have neg, abs, sign,
// add, sub, mul, div, which truncates, and pow; they wrap around.
Tensor apply(FormulaOp op, std::initializer_list<Tensor> operands);
// Of float32. It fails on a parameter that the activation cannot have.
Tensor activate(const Activation& activation, Tensor x);
inline Tensor activate(ActivationKind kind, Tensor x) { return activate(Activation{kind}, x); }
// To int64 it truncates, and gives the nearest end of the range beyond that, and 0 for NaN.
Tensor cast(Tensor x, Type type);

// A scalar of x's type.
inline Tensor like(Tensor x, double value) { return x.builder->scalar(x.type(), value); }
inline Tensor operator+(Tensor a, Tensor b) { return apply(FormulaOp::add, {a, b}); }
inline Tensor operator-(Tensor a, Tensor b) { return apply(FormulaOp::sub, {a, b}); }
inline Tensor operator*(Tensor a, Tensor b) { return apply(FormulaOp::mul, {a, b}); }
inline Tensor operator/(Tensor a, Tensor b) { return apply(FormulaOp::div, {a, b}); }
inline Tensor operator<(Tensor a, Tensor b) { return apply(FormulaOp::less, {a, b}); }
inline Tensor select(Tensor condition, Tensor yes, Tensor no) {
  return apply(FormulaOp::select, {condition, yes, no});
}

// ---- Along axes

// The axes, which differ from each other, stay with a size of 1. Any type has max, min and their
// positions, which take one axis and give the first. Integers have sum and mean too. abs_sum is not
// among the kinds.
Tensor reduce(ReductionOp kind, Tensor x, Indices axes);
Tensor reduce_product(Tensor x, const Indices& axes);
Tensor softmax(Tensor x, Index axis, bool log);
// (x - mean) / sqrt(variance + epsilon), or for `rms` x / sqrt(mean of squares + epsilon).
Tensor normalize(Tensor x, Indices axes, float epsilon, bool rms);

// ---- Layers

// [..., m, k] times [..., k, n], where the leading axes are broadcast. Either may be constant, and
// both may be integers.
Tensor matmul(Tensor a, Tensor b);
// x is [batch, channels, 1 or 2 axes], and the weights are as in PyTorch, constant or not. Of the
// descriptor, the caller gives `groups`, `padding`, `transposed`, and each axis but for its size
// and kernel. Padding may be negative.
Tensor convolve(Tensor x, Tensor weights, ConvDesc desc);

struct Pooled {
  Tensor y;
  std::optional<Tensor> indices;
};
// x is [batch, channels, 1 to 3 axes]. The caller gives all but the layout and the sizes.
Pooled pool(Tensor x, PoolDesc desc);

// One layer, whose weights are constants in WeightFormat::onnx. The caller gives all of the
// descriptor but `input_size`, `layout` and `storage`.
struct Recurrence {
  RecurrentDesc desc;
  Tensor input;
  Tensor recurrent;
  std::optional<Tensor> bias = {};
  std::optional<Tensor> peepholes = {};
  std::optional<Tensor> lengths = {};  // [batch]
  std::optional<Tensor> h = {};        // [directions, batch, hidden], like those of the result
  std::optional<Tensor> c = {};
};
struct Recurred {
  Tensor y;  // [steps, batch, directions, hidden]
  Tensor h;
  std::optional<Tensor> c;
};
// x is [steps, batch, inputs].
Recurred recur(Tensor x, Recurrence recurrence);

}  // namespace turnpike::detail::tensors
