// The operators that only move values about.
#include <algorithm>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

using tensors::kMostValues;

Results reshape_to(const Node& n) {
  const Tensor x = n[0];
  Shape shape = n.required_list("shape", 1);
  const bool zero_copies = !n.flag("allowzero");
  Index* open = nullptr;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    Index& size = shape[axis];
    if (size == 0 && zero_copies) {
      require(axis < x.rank(), {"shape: got 0 for axis ", axis, ", but the rank is ", x.rank()});
      size = x.size(axis);
    } else if (size == -1) {
      require(open == nullptr, {"shape: got -1 twice"});
      size = 1;
      open = &size;
    }
  }
  if (open != nullptr) {
    const Index others = tensors::checked_count_of(shape);
    require(others != 0 && x.count() % others == 0,
            {"shape: no size for -1 makes ", x.count(), " values from ", others});
    *open = x.count() / others;
  }
  return reshape(x, shape);
}

Results flatten_at(const Node& n) {
  const Index rank = n[0].rank();
  const Index axis = within("axis", n.integer("axis", 1), -rank, rank);
  return flatten(n[0], axis < 0 ? axis + rank : axis);
}

Results squeeze_axes(const Node& n) {
  if (const auto axes = n.list("axes", 1)) return squeeze(n[0], axes_of(*axes, n[0].rank()));
  Shape shape = n[0].shape();
  std::erase(shape, 1);
  return reshape(n[0], shape);
}

Results unsqueeze(const Node& n) {
  Indices axes = n.required_list("axes", 1);
  axes = axes_of(axes, n[0].rank() + std::ssize(axes));
  std::ranges::sort(axes);
  Shape shape = n[0].shape();
  for (const Index axis : axes) shape.insert(shape.begin() + static_cast<int>(axis), 1);
  return reshape(n[0], shape);
}

Results dropout(const Node& n) {
  const auto is_zero = [&](int input, Node::Name what) {
    n.context().require_known(n[input], what);
    return cast(n.scalar(input), Type::float32).values().floats[0] == 0;
  };
  const bool trains = n.opset() < 7 ? !n.flag("is_test") : n.has(2) && !is_zero(2, "training_mode");
  if (trains && !(n.has(1) && is_zero(1, "ratio")))
    fail(ErrorCode::unsupported,
         {"training mode is not supported: export the model for inference"});
  if (!n.wants(1)) return n[0];
  const Type mask_type = n.opset() < 10 ? n[0].type() : Type::boolean;
  return {n[0], expand(n.builder().scalar(mask_type, 1), n[0].shape())};
}

Results transpose_axes(const Node& n) {
  const Index rank = n[0].rank();
  Indices reversed = range(0, rank);
  std::ranges::reverse(reversed);
  return transpose(n[0], axes_of(n.integers("perm").value_or(reversed), rank));
}

// As in Python, x[start:end:step].
Tensor slice_between(Tensor x, Index axis, Index start, Index end, Index step) {
  require(step != 0, {"steps: got 0"});
  const Index size = x.size(axis);
  if (size == 0) return x;
  const auto place = [&](Index i, Index least, Index most) {
    return std::clamp(i < 0 ? i + size : i, least, most);
  };
  step = std::clamp(step, -size, size);
  const Index first = place(start, 0, step > 0 ? size : size - 1);
  const Index reach = step > 0 ? place(end, 0, size) - first : first - place(end, -1, size - 1);
  if (reach <= 0) return slice(x, axis, 0, 0);
  return slice(x, axis, first, ceil_div(reach, std::abs(step)), step);
}

Results slice_axes(const Node& n) {
  Tensor x = n[0];
  const Indices starts = n.required_list("starts", 1);
  const Indices ends = n.required_list("ends", 2);
  const Index count = std::ssize(starts);
  const Indices axes = axes_of(n.list("axes", 3).value_or(range(0, count)), x.rank());
  const Indices steps = n.list("steps", 4).value_or(Indices(count, 1));
  require_count("ends", std::ssize(ends), count);
  require_count("axes", std::ssize(axes), count);
  require_count("steps", std::ssize(steps), count);
  for (Index i = 0; i < count; ++i) x = slice_between(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Results split(const Node& n) {
  const Index axis = n.axis(0);
  const Index size = n[0].size(axis);
  const Index parts = n.outputs();
  require(n.integer("num_outputs", parts) == parts,
          {"num_outputs: expected the number of outputs, ", parts});
  Indices sizes = n.list("split", 1).value_or(Indices());
  if (sizes.empty()) {
    require(n.has("num_outputs") || size % parts == 0,
            {"the size ", size, " does not split into ", parts, " equal parts"});
    const Index most = ceil_div(size, parts);
    for (Index i = 0; i < parts; ++i) sizes.push_back(std::clamp<Index>(size - i * most, 0, most));
  }
  require_count("split", std::ssize(sizes), parts);
  Index total = 0;
  for (const Index part : sizes) total += within("split", part, 0);
  require(total == size, {"split: got a sum of ", total, ", expected the axis's size, ", size});
  Results results;
  Index first = 0;
  for (const Index part : sizes) {
    results.values.emplace_back(slice(n[0], axis, part == 0 ? 0 : first, part));
    first += part;
  }
  return results;
}

Results concat(const Node& n) {
  std::vector<Tensor> parts;
  parts.reserve(n.inputs());
  for (int i = 0; i < n.inputs(); ++i) parts.push_back(n[i]);
  return join(parts, n.axis());
}

// Pads with values of x itself. Negative amounts cut first.
Tensor pad_with_own(Node::Name mode, Tensor x, Index axis, Index before, Index after) {
  const Index cut = std::max<Index>(-before, 0);
  const Index size = x.size(axis) - cut - std::max<Index>(-after, 0);
  const Index count = x.size(axis) + before + after;
  require(size > 0 || (size == 0 && count == 0),
          {"pads: axis ", axis, " has no values left to pad with"});
  spend_on_table(count);
  const Index period = mode == "wrap" ? size : std::max<Index>(2 * size - 2, 1);
  const bool is_edge = mode == "edge";
  Indices indices(count);
  for (Index i = 0; i < count; ++i) {
    const Index place = i - std::max<Index>(before, 0);
    const Index phase = (place % period + period) % period;
    const Index repeated = phase < size ? phase : period - phase;
    indices[i] = cut + (is_edge ? std::clamp<Index>(place, 0, size - 1) : repeated);
  }
  return take(x, axis, std::move(indices));
}

Results pad_axes(const Node& n) {
  Tensor x = n[0];
  const Node::Name mode = n.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Indices pads = n.required_list("pads", 1);
  const Indices axes = axes_of(n.list("axes", 3).value_or(range(0, x.rank())), x.rank());
  require_count("pads", std::ssize(pads), 2 * std::ssize(axes));
  const bool has_value = n.has(2) && n[2].count() != 0;
  const Tensor value = has_value ? n.scalar(2) : like(x, n.real("value").value_or(0));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index before = within("pads", pads[i], -kMostValues);
    const Index after = within("pads", pads[axes.size() + i], -kMostValues);
    if (before == 0 && after == 0) continue;
    x = mode == "constant" ? pad(x, axes[i], before, after, value)
                           : pad_with_own(mode, x, axes[i], before, after);
  }
  return x;
}

Results expand_to(const Node& n) {
  const Shape shape = n.known_integers(1, "shape");
  for (const Index size : shape) within("shape", size, 0);
  return expand(n[0], tensors::broadcast(n[0].shape(), shape));
}

Results tile(const Node& n) {
  Tensor x = n[0];
  const Indices repeats = n.known_integers(1, "repeats");
  require_count("repeats", std::ssize(repeats), x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (within("repeats", repeats[axis], 0) == 1) continue;
    Shape tiled = x.shape();
    Shape apart = tiled;
    apart.insert(apart.begin() + axis, 1);
    x = reshape(x, apart);
    apart[axis] = repeats[axis];
    tiled[axis] *= repeats[axis];
    x = reshape(expand(x, apart), tiled);
  }
  return x;
}

Results scatter_nd(const Node& n) {
  const Node::Name reduction = n.choice("reduction", {"none", "add", "mul", "min", "max"});
  // For booleans, adding is "or" and multiplying is "and".
  const bool is_logic = n[0].type() == Type::boolean;
  std::optional<FormulaOp> combine;
  if (reduction == "add") combine = is_logic ? FormulaOp::max : FormulaOp::add;
  if (reduction == "mul") combine = is_logic ? FormulaOp::min : FormulaOp::mul;
  if (reduction == "min") combine = FormulaOp::min;
  if (reduction == "max") combine = FormulaOp::max;
  const Tensor y = scatter(n[0], n[1], n[2], combine);
  return combine ? n.wrapped(y) : y;
}

Results depth_to_space(const Node& n) {
  const Tensor x = n.ranked(0, 4, 4);
  const Index b = within("blocksize", n.integer("blocksize"), 1);
  require(x.size(1) % (b * b) == 0,
          {"got ", x.size(1), " channels, expected a multiple of ", b * b});
  const Index batch = x.size(0), c = x.size(1) / (b * b), h = x.size(2), w = x.size(3);
  const Tensor y = n.choice("mode", {"DCR", "CRD"}) == "DCR"
                       ? transpose(reshape(x, {batch, b, b, c, h, w}), {0, 3, 4, 1, 5, 2})
                       : transpose(reshape(x, {batch, c, b, b, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(y, {batch, c, h * b, w * b});
}

Results space_to_depth(const Node& n) {
  const Tensor x = n.ranked(0, 4, 4);
  const Index b = within("blocksize", n.integer("blocksize"), 1);
  require(x.size(2) % b == 0 && x.size(3) % b == 0,
          {"got a plane of ", x.size(2), " by ", x.size(3), ", expected multiples of ", b});
  const Index batch = x.size(0), c = x.size(1), h = x.size(2) / b, w = x.size(3) / b;
  const Tensor y = transpose(reshape(x, {batch, c, h, b, w, b}), {0, 3, 5, 1, 2, 4});
  return reshape(y, {batch, tensors::checked_count_of({b, b, c}), h, w});
}

constexpr Operator kMoving[] = {
    {"Concat", Operator::kAny, "axis", concat},
    {"DepthToSpace", 1, "blocksize mode", depth_to_space},
    {"Dropout", 3, "is_test ratio seed", dropout},
    {"Expand", 2, "", expand_to},
    {"Flatten", 1, "axis", flatten_at},
    {"Gather", 2, "axis", [](auto& n) { return gather(n[0], n.axis(0), n[1]); }},
    {"Identity", 1, "", [](auto& n) { return n.value(0); }},
    {"Pad", 4, "mode pads value", pad_axes, 2},
    {"Reshape", 2, "allowzero shape", reshape_to},
    {"ScatterND", 3, "reduction", scatter_nd},
    {"Slice", 5, "starts ends axes", slice_axes},
    {"SpaceToDepth", 1, "blocksize", space_to_depth},
    {"Split", 2, "axis num_outputs split", split},
    {"Squeeze", 2, "axes", squeeze_axes},
    {"Tile", 2, "", tile, 6},
    {"Transpose", 1, "perm", transpose_axes},
    {"Unsqueeze", 2, "axes", unsqueeze},
};

}  // namespace

Operators moving_operators() { return kMoving; }

}  // namespace turnpike::detail::formats::onnx
