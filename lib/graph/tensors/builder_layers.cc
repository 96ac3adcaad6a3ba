// The builder's reductions, and its layers but for convolution.
#include <algorithm>
#include <cmath>
#include <limits>

#include "contract/tuning.h"
#include "graph/tensors/builder.h"
#include "ops/pool_geometry.h"
#include "runtime/errors.h"

namespace turnpike::detail::tensors {
namespace {

// With the axes reduced. It sorts them.
Shape reduced_shape(Tensor x, Indices& axes) {
  std::ranges::sort(axes);
  Shape shape = x.shape();
  for (Index before = -1; const Index axis : axes) {
    if (axis <= before || axis >= x.rank()) {
      fail(ErrorCode::invalid_argument, {"expected different axes of a tensor of rank ", x.rank(),
                                         ", got ", to_text(axes).c_str()});
    }
    shape[before = axis] = 1;
  }
  return shape;
}

// Combines the halves of each axis until one value is left.
Tensor by_halves(FormulaOp op, Tensor x, const Indices& axes) {
  for (const Index axis : axes) {
    std::vector<Tensor> odd;
    for (Index size = x.size(axis); size > 1; size /= 2) {
      if (size % 2 != 0) odd.push_back(slice(x, axis, size - 1, 1));
      x = apply(op, {slice(x, axis, 0, size / 2), slice(x, axis, size / 2, size / 2)});
    }
    for (const Tensor rest : odd) x = apply(op, {x, rest});
  }
  return x;
}

Tensor first_position(FormulaOp extreme, Tensor x, Index axis) {
  Shape along(x.rank(), 1);
  const Index size = along[axis] = x.size(axis);
  const Tensor positions = x.builder->integers(along, range(0, size));
  const Tensor is_extreme = apply(FormulaOp::equal, {x, by_halves(extreme, x, {axis})});
  return by_halves(FormulaOp::min,
                   select(is_extreme, positions, like(positions, static_cast<double>(size))),
                   {axis});
}

double of_nothing(ReductionOp kind, Type type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (kind == ReductionOp::max) return type == Type::boolean ? 0 : -kInfinity;
  return kind == ReductionOp::min ? kInfinity : kind == ReductionOp::mean ? NAN : 0;
}

void check_floats(Tensor x) {
  require(x.type() == Type::float32, {"got ", name_of(x.type()), ", expected float32"});
}

void check_shape(const char* name, Tensor x, const Shape& shape) {
  if (x.node().shape == shape) return;
  fail(ErrorCode::invalid_argument,
       {name, ": got ", to_text(x.shape()).c_str(), ", expected ", to_text(shape).c_str()});
}

Tensor with_rank(Tensor x, Index rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  return reshape(x, std::move(shape));
}

Tensor with_axis(Tensor x, Index axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, std::move(shape));
}

}  // namespace

Tensor reduce(ReductionOp kind, Tensor x, Indices axes) {
  using enum ReductionOp;
  Shape shape = reduced_shape(x, axes);
  Index count = 1;
  for (const Index axis : axes) count *= x.size(axis);
  const bool adds = kind == sum || kind == mean;
  require(!adds || x.type() != Type::boolean, {"booleans have no sum"});
  const FormulaOp op = adds                            ? FormulaOp::add
                       : kind == max || kind == argmax ? FormulaOp::max
                                                       : FormulaOp::min;
  if (kind >= argmax) {
    require(axes.size() == 1 && count > 0, {"a position needs one axis, which is not empty"});
    if (x.type() == Type::int64) return first_position(op, x, axes[0]);
    return x.builder->add({Reduce{kind, std::move(axes)}, Type::int64, shape, {x.number}});
  }
  if (count == 0) return expand(like(x, of_nothing(kind, x.type())), std::move(shape));
  if (count == 1) return x;
  if (x.type() == Type::int64 ||
      (count <= Tuning::Networks::kLongestReducingFormula && kind != mean)) {
    const Tensor all = by_halves(op, x, axes);
    return kind == mean ? all / like(x, static_cast<double>(count)) : all;
  }
  return x.builder->add({Reduce{kind, std::move(axes)}, x.type(), shape, {x.number}});
}

Tensor reduce_product(Tensor x, const Indices& axes) {
  Indices sorted = axes;
  Shape shape = reduced_shape(x, sorted);
  return x.count() == 0 ? expand(like(x, 1), std::move(shape)) : by_halves(FormulaOp::mul, x, axes);
}

Tensor softmax(Tensor x, Index axis, bool log) {
  check_floats(x);
  Indices axes = {axis};
  reduced_shape(x, axes);
  return x.builder->add({Softmax{axis, log}, x.type(), x.shape(), {x.number}});
}

Tensor normalize(Tensor x, Indices axes, float epsilon, bool rms) {
  check_floats(x);
  reduced_shape(x, axes);
  require(epsilon >= 0 && std::isfinite(epsilon),
          {"epsilon: got ", epsilon, ", expected a finite number, at least 0"});
  return x.builder->add(
      {Normalize{std::move(axes), epsilon, rms}, x.type(), x.shape(), {x.number}});
}

Tensor matmul(Tensor a, Tensor b) {
  if (a.rank() < 2 || b.rank() < 2 || a.size(a.rank() - 1) != b.size(b.rank() - 2) ||
      a.type() != b.type() || a.type() == Type::boolean) {
    fail(ErrorCode::invalid_argument,
         {"cannot multiply ", name_of(a.type()), " ", to_text(a.shape()).c_str(), " by ",
          name_of(b.type()), " ", to_text(b.shape()).c_str()});
  }
  const Index rank = std::max(a.rank(), b.rank());
  a = with_rank(a, rank);
  b = with_rank(b, rank);
  Shape rows = a.shape();
  Shape columns = b.shape();
  rows[rank - 1] = columns[rank - 2] = 1;
  Shape shape = broadcast(rows, columns);
  if (a.size(rank - 1) == 0) return expand(like(a, 0), std::move(shape));
  if (a.type() == Type::int64) {
    const Tensor terms = with_axis(a, rank) * with_axis(b, rank - 2);
    return reshape(reduce(ReductionOp::sum, terms, {rank - 1}), std::move(shape));
  }
  return a.builder->add({Multiply{}, a.type(), std::move(shape), {a.number, b.number}});
}

Pooled pool(Tensor x, PoolDesc desc) {
  check_floats(x);
  require(x.rank() >= 3 && x.rank() <= 5, {"got a tensor of rank ", x.rank(), ", expected 3 to 5"});
  Shape shape = x.shape();
  desc.channels = shape[1];
  for (Index a = 2; a < x.rank(); ++a) {
    require(shape[a] > 0, {"cannot pool along an empty axis"});
    desc.axes[a - 2].size = shape[a];
  }
  const PoolShape pooled = pool_geometry(desc, false).shape;
  std::copy_n(pooled.output.begin(), x.rank() - 2, shape.begin() + 2);
  Pooled result = {x.builder->add({Pooling{desc}, x.type(), shape, {x.number}}), {}};
  if (desc.indices != PoolIndices::none)
    result.indices = x.builder->add({Extra{1}, Type::int64, shape, {result.y.number}});
  return result;
}

Recurred recur(Tensor x, Recurrence r) {
  Builder& builder = *x.builder;
  check_floats(x);
  require(x.rank() == 3, {"got an input of rank ", x.rank(), ", expected 3"});
  const bool is_lstm = r.desc.cell == Cell::lstm;
  const Index steps = x.size(0);
  const Index batch = x.size(1);
  const Index directions = r.desc.direction == Direction::bidirectional ? 2 : 1;
  const Shape state = {directions, batch, r.desc.hidden_size};
  checked_count_of(state);
  const Index sums = (is_lstm ? 4 : r.desc.cell == Cell::gru ? 3 : 1) * state[2];
  r.desc.input_size = x.size(2);
  r.desc.layout = SequenceLayout::time_major;

  const Tensor none = builder.floats({0}, {});
  const Tensor zeros = expand(like(x, 0), state);
  const Tensor h = r.h.value_or(zeros);
  const Tensor c = r.c.value_or(zeros);
  for (const Tensor initial : {h, c}) {
    check_floats(initial);
    check_shape("the initial state", initial, state);
  }
  if (r.lengths) {
    require(r.lengths->type() == Type::int64, {"the lengths: expected integers"});
    check_shape("the lengths", *r.lengths, {batch});
    if (r.lengths->is_constant() &&
        std::ranges::count(r.lengths->values().integers, steps) == batch)
      r.lengths.reset();
  }
  Node node = {Recur{r.desc},
               x.type(),
               {steps, batch, directions, state[2]},
               {x.number, h.number, (is_lstm ? c : none).number, r.lengths.value_or(none).number}};
  const auto add_weights = [&](const char* name, std::optional<Tensor> w, const Shape& shape) {
    node.from.push_back(w.value_or(none).number);
    if (!w) return;
    if (!w->is_constant()) fail(ErrorCode::unsupported, {name, " must be constant"});
    check_floats(*w);
    check_shape(name, *w, shape);
  };
  add_weights("the input weights", r.input, {directions, sums, x.size(2)});
  add_weights("the recurrent weights", r.recurrent, {directions, sums, state[2]});
  add_weights("the bias", r.bias, {directions, 2 * sums});
  add_weights("the peepholes", r.peepholes, {directions, 3 * state[2]});

  Recurred result = {builder.add(std::move(node)), h, is_lstm ? c : std::optional<Tensor>()};
  if (result.y.count() == 0) return result;
  const auto extra = [&](int number) {
    return builder.add({Extra{number}, x.type(), state, {result.y.number}});
  };
  // The last h is among the outputs, which can be written anywhere.
  const bool ends_last = !r.lengths && r.desc.direction == Direction::forward;
  result.h = ends_last ? reshape(slice(result.y, 0, steps - 1, 1), state) : extra(1);
  if (is_lstm) result.c = extra(2);
  return result;
}

}  // namespace turnpike::detail::tensors
