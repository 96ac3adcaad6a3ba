// The builder's functions that only move values.
#include <algorithm>

#include "contract/tuning.h"
#include "graph/tensors/builder.h"
#include "runtime/errors.h"

namespace turnpike::detail::tensors {
namespace {

constexpr std::size_t kMostStretches = Tuning::Networks::kMostStretches;

void check_axis(Tensor x, Index axis) {
  require(axis >= 0 && axis < x.rank(), {"got axis ", axis, " of a tensor of rank ", x.rank()});
}

void check_index(Index index, Index size, Index lowest = 0) {
  if (index < lowest || index >= size)
    fail(ErrorCode::out_of_range, {"got index ", index, " on an axis of size ", size});
}

Index from_start(Index index, Index size) {
  check_index(index, size, -size);
  return index < 0 ? index + size : index;
}

// The shape with other axes in place of one.
Shape spliced(Shape shape, Index axis, const Shape& others) {
  shape.insert(shape.erase(shape.begin() + axis), others.begin(), others.end());
  return shape;
}

Tensor add_take(Tensor x, Index count, Take take) {
  Shape shape = spliced(x.shape(), take.axis, {count});
  return x.builder->add({std::move(take), x.type(), std::move(shape), {x.number}});
}

// `indices` fill the axes that take the place of one.
Tensor take_as(Tensor x, Index axis, Indices indices, const Shape& axes) {
  const Index count = std::ssize(indices);
  return reshape(add_take(x, count, {axis, 0, 1, std::move(indices)}),
                 spliced(x.shape(), axis, axes));
}

// x with `part` in place of the box of its shape at `start`.
Tensor with_box(Tensor x, const Indices& start, Tensor part, Index axis = 0) {
  if (axis == std::ssize(start)) return part;
  const Index end = start[axis] + part.size(axis);
  return join({slice(x, axis, 0, start[axis]),
               with_box(slice(x, axis, start[axis], part.size(axis)), start, part, axis + 1),
               slice(x, axis, end, x.size(axis) - end)},
              axis);
}

// The scatter as a join, if the indices go through a box in order.
std::optional<Tensor> scatter_box(Tensor x, const Indices& indices, Index depth, Tensor updates,
                                  std::optional<FormulaOp> combine) {
  spend_on_table(std::ssize(indices));
  Shape box = x.shape();
  Indices start(depth);
  Index parts = 1;
  for (Index a = 0; a < depth; ++a) {
    start[a] = from_start(indices[a], x.size(a));
    box[a] = from_start(indices.end()[a - depth], x.size(a)) - start[a] + 1;
    parts *= std::max<Index>(box[a], 0);
  }
  bool is_box = parts * depth == std::ssize(indices);
  const Shape sizes = x.shape();
  Indices place = start;
  for (auto index = indices.begin(); index != indices.end();) {
    for (Index a = 0; a < depth; ++a) is_box = from_start(*index++, sizes[a]) == place[a] && is_box;
    for (Index a = depth; a-- > 0 && ++place[a] == start[a] + box[a];) place[a] = start[a];
  }
  if (!is_box) return {};
  Tensor part = reshape(updates, box);
  if (combine) {
    Tensor old = x;
    for (Index a = 0; a < depth; ++a) old = slice(old, a, start[a], box[a]);
    part = apply(*combine, {old, part});
  }
  return with_box(x, start, part);
}

}  // namespace

Tensor reshape(Tensor x, Shape shape) {
  if (shape == x.node().shape) return x;
  if (checked_count_of(shape) != x.count()) {
    fail(ErrorCode::invalid_argument,
         {"cannot reshape ", to_text(x.shape()).c_str(), " to ", to_text(shape).c_str()});
  }
  const int from = x.node().as<Reshape>() != nullptr ? x.node().from[0] : x.number;
  const Node& source = x.builder->graph.nodes[from];
  if (source.shape == shape && source.type == x.type()) return {x.builder, from};
  return x.builder->add({Reshape{}, x.type(), std::move(shape), {from}});
}

Tensor transpose(Tensor x, Indices order) {
  if (std::ssize(order) != x.rank() || !std::ranges::is_permutation(order, range(0, x.rank()))) {
    fail(ErrorCode::invalid_argument,
         {"expected an order of ", x.rank(), " axes, got ", to_text(order).c_str()});
  }
  Shape shape;
  Indices moved;
  for (const Index axis : order) {
    shape.push_back(x.size(axis));
    if (x.size(axis) != 1) moved.push_back(axis);
  }
  if (std::ranges::is_sorted(moved)) return reshape(x, std::move(shape));
  return x.builder->add({Transpose{std::move(order)}, x.type(), std::move(shape), {x.number}});
}

Tensor slice(Tensor x, Index axis, Index first, Index count, Index step) {
  check_axis(x, axis);
  checked_count_of({count});
  if (count <= 1) step = 1;
  if (count > 0) {
    check_index(first, x.size(axis));
    check_index(first + (count - 1) * std::clamp(step, -kMostValues, kMostValues), x.size(axis));
  }
  if (count == x.size(axis) && step == 1) return x;
  return add_take(x, count, {axis, first, step});
}

Tensor take(Tensor x, Index axis, Indices indices) {
  check_axis(x, axis);
  for (const Index index : indices) check_index(index, x.size(axis));
  const Index count = std::ssize(indices);
  Indices ends;
  for (Index end = 0; end < count && ends.size() <= kMostStretches; ends.push_back(end)) {
    const Index first = end++;
    while (end < count && indices[end] - indices[end - 1] == indices[first + 1] - indices[first])
      ++end;
  }
  if (ends.empty() || ends.size() > kMostStretches || (x.is_constant() && ends.size() > 1))
    return take_as(x, axis, std::move(indices), {count});
  std::vector<Tensor> parts;
  for (Index first = 0; const Index end : ends) {
    const Index step = end - first > 1 ? indices[first + 1] - indices[first] : 1;
    parts.push_back(slice(x, axis, indices[first], end - first, step));
    first = end;
  }
  return join(parts, axis);
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape both = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto size = both.end() - std::ssize(shorter);
  for (const Index other : shorter) {
    if (*size != other && *size != 1 && other != 1) {
      fail(ErrorCode::invalid_argument,
           {"the shapes ", to_text(a).c_str(), " and ", to_text(b).c_str(), " do not broadcast"});
    }
    if (*size == 1) *size = other;
    ++size;
  }
  return both;
}

Tensor expand(Tensor x, Shape shape) {
  if (broadcast(x.node().shape, shape) != shape) {
    fail(ErrorCode::invalid_argument,
         {"cannot broadcast ", to_text(x.shape()).c_str(), " to ", to_text(shape).c_str()});
  }
  if (checked_count_of(shape) == x.count()) return reshape(x, std::move(shape));
  return x.builder->add({Expand{}, x.type(), std::move(shape), {x.number}});
}

Tensor join(std::span<const Tensor> parts, Index axis) {
  require(!parts.empty(), {"there is nothing to join"});
  check_axis(parts[0], axis);
  const Shape others = spliced(parts[0].shape(), axis, {0});
  Node node = {Join{axis}, parts[0].type(), others};
  for (const Tensor part : parts) {
    if (part.type() != node.type || part.rank() != parts[0].rank() ||
        spliced(part.shape(), axis, {0}) != others) {
      fail(ErrorCode::invalid_argument,
           {"cannot join ", name_of(node.type), " ", to_text(parts[0].shape()).c_str(), " and ",
            name_of(part.type()), " ", to_text(part.shape()).c_str(), " along axis ", axis});
    }
    node.shape[axis] += part.size(axis);
    if (part.size(axis) > 0) node.from.push_back(part.number);
  }
  if (node.from.size() == 1) return {parts[0].builder, node.from[0]};
  return parts[0].builder->add(std::move(node));
}

Tensor pad(Tensor x, Index axis, Index before, Index after, Tensor value) {
  check_axis(x, axis);
  if (before == 0 && after == 0) return x;
  const Index size = x.size(axis);
  for (const Index amount : {before, after}) {
    require(amount >= -kMostValues && amount <= kMostValues,
            {"got a padding of ", amount, ", expected at most ", kMostValues, " either way"});
  }
  const Index total = size + before + after;
  require(total >= 0, {"padding of ", before, " and ", after, " cuts more than a size of ", size});
  const Index first = std::clamp<Index>(-before, 0, size);
  const Index kept = std::max<Index>(0, std::min(size, size + after) - first);
  const Index leading = std::clamp<Index>(before, 0, total);
  const auto border = [&](Index count) {
    return expand(reshape(value, {}), spliced(x.shape(), axis, {count}));
  };
  return join({border(leading), slice(x, axis, first, kept), border(total - leading - kept)}, axis);
}

Tensor windows(Tensor x, Index axis, Index count, Index stride, Index taps, Index dilation) {
  check_axis(x, axis);
  const Shape shape = spliced(x.shape(), axis, {count, taps});
  checked_count_of(shape);
  if (count == 1) return reshape(slice(x, axis, 0, taps, dilation), shape);
  if (taps == 1) return reshape(slice(x, axis, 0, count, stride), shape);
  if (count * taps > 0) {
    for (const Index step : {stride, dilation}) check_index(step, x.size(axis));
    check_index((count - 1) * stride + (taps - 1) * dilation, x.size(axis));
  }
  return x.builder->add({Windows{axis, stride, dilation}, x.type(), shape, {x.number}});
}

Tensor gather(Tensor x, Index axis, Tensor indices) {
  check_axis(x, axis);
  require(indices.type() == Type::int64,
          {"got indices of ", name_of(indices.type()), ", expected integers"});
  Shape shape = spliced(x.shape(), axis, indices.shape());
  if (!indices.is_constant()) {
    require(x.size(axis) > 0, {"there are indices into an empty axis"});
    return x.builder->add({Gather{axis}, x.type(), std::move(shape), {x.number, indices.number}});
  }
  spend_on_table(indices.count());
  Indices places = indices.values().integers;
  for (Index& place : places) place = from_start(place, x.size(axis));
  // Several axes of indices are usually windows, which a table turns into strides.
  if (std::ranges::count_if(indices.node().shape, [](Index size) { return size > 1; }) > 1)
    return take_as(x, axis, std::move(places), indices.shape());
  return reshape(take(x, axis, std::move(places)), std::move(shape));
}

Tensor scatter(Tensor x, Tensor indices, Tensor updates, std::optional<FormulaOp> combine) {
  require(indices.type() == Type::int64 && indices.rank() > 0,
          {"expected indices that are integers, with at least one axis"});
  Shape shape = indices.shape();
  const Index depth = shape.back();
  require(depth <= x.rank(), {"got ", depth, " indices for a tensor of rank ", x.rank()});
  shape.pop_back();
  for (Index a = depth; a < x.rank(); ++a) shape.push_back(x.size(a));
  if (updates.type() != x.type() || updates.node().shape != shape) {
    fail(ErrorCode::invalid_argument,
         {"got updates of ", name_of(updates.type()), " ", to_text(updates.shape()).c_str(),
          ", expected ", name_of(x.type()), " ", to_text(shape).c_str()});
  }
  if (updates.count() == 0) return x;
  if (combine && x.type() == Type::boolean && *combine < FormulaOp::min)
    combine = combine == FormulaOp::add ? FormulaOp::max : FormulaOp::min;
  if (indices.is_constant() && depth > 0) {
    if (const auto y = scatter_box(x, indices.values().integers, depth, updates, combine))
      return *y;
  }
  require(x.count() > 0, {"there are indices into an empty axis"});
  return x.builder->add(
      {Scatter{combine}, x.type(), x.shape(), {x.number, indices.number, updates.number}});
}

}  // namespace turnpike::detail::tensors
