// The operators that leave nothing to do at run time.
#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

Value list_of(const Node& n, Indices values) {
  const Index count = std::ssize(values);
  return {n.builder().integers({count}, std::move(values)), DataType::int64};
}

Results constant(const Node& n) {
  Builder& builder = n.builder();
  if (n.has("value")) return n.tensor("value");
  if (n.has("sparse_value")) return n.tensor("sparse_value");
  if (n.has("value_int")) return builder.integers({}, {n.integer("value_int")});
  if (const auto values = n.integers("value_ints")) return list_of(n, *values);
  if (const auto value = n.real("value_float")) return builder.floats({}, {*value});
  if (n.has("value_string") || n.has("value_strings"))
    fail(ErrorCode::unsupported, {"the type string is not supported"});
  require(n.has("value_floats"), {"the attribute value is missing"});
  const auto values = n.reals("value_floats");
  return builder.floats({std::ssize(values)}, {values.begin(), values.end()});
}

Results constant_of_shape(const Node& n) {
  const Value one = n.has("value") ? n.tensor("value") : Value(n.builder().floats({}, {0}));
  require_count("value", one.tensor.count(), 1);
  const Shape shape = n.known_integers(0, "shape");
  tensors::checked_count_of(shape);
  return Value(expand(reshape(one.tensor, {}), shape), one.type);
}

Results shape_of(const Node& n) {
  const Shape shape = n[0].shape();
  const Index rank = std::ssize(shape);
  const auto place = [&](Index axis) {
    return shape.begin() +
           static_cast<int>(std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const auto first = place(n.integer("start", 0));
  return list_of(n, {first, std::max(first, place(n.integer("end", rank)))});
}

Results size_of(const Node& n) {
  return Value(n.builder().integers({}, {n[0].count()}), DataType::int64);
}

// start + delta * [0, 1, ...].
Tensor progression(const Node& n, double count) {
  require(!std::isnan(count), {"the number of values is NaN"});
  const auto size = static_cast<Index>(std::clamp<double>(count, 0, tensors::kMostValues));
  spend_on_table(size);
  const Tensor steps = n.builder().integers({size}, range(0, size));
  return n.scalar(0) + n.scalar(2) * cast(steps, n[0].type());
}

Results range_of_numbers(const Node& n) {
  if (n[0].type() == Type::float32) {
    const auto number = [&](int input, Node::Name what) {
      const std::vector<float> values = n.known_reals(input, what);
      require_count(what, std::ssize(values), 1);
      return values[0];
    };
    const float start = number(0, "start"), limit = number(1, "limit"), delta = number(2, "delta");
    require(delta != 0, {"delta: got 0"});
    return progression(n, std::ceil((limit - start) / delta));
  }
  const Index start = n.known_integer(0, "start");
  const Index limit = n.known_integer(1, "limit");
  const Index delta = n.known_integer(2, "delta");
  require(delta != 0, {"delta: got 0"});
  if (delta > 0 ? limit <= start : limit >= start) return progression(n, 0);
  // Only an unsigned number holds the distance between any two.
  const auto distance = [](Index a, Index b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t count = (distance(start, limit) - 1) / distance(delta, 0) + 1;
  return progression(n, static_cast<double>(count));
}

// Integers have a formula for it, which also serves at run time. For floats, that is not exact.
Results mod(const Node& n) {
  const bool like_c = n.flag("fmod");
  if (n[0].type() == Type::int64) {
    const Tensor rest = n[0] - n[0] / n[1] * n[1];
    if (like_c) return rest;
    const Tensor signs = apply(FormulaOp::sign, {rest}) * apply(FormulaOp::sign, {n[1]});
    return select(signs < like(rest, 0), rest + n[1], rest);
  }
  require(like_c, {"fmod: got 0, expected 1 for floating-point numbers"});
  require(n[0].type() == Type::float32 && n[1].type() == Type::float32,
          {"expected two integers or two floating-point numbers"});
  const Shape shape = tensors::broadcast(n[0].shape(), n[1].shape());
  std::vector<float> values = expand(n.known(0, "A"), shape).values().floats;
  const std::vector<float>& divisors = expand(n.known(1, "B"), shape).values().floats;
  spend_on_table(std::ssize(values));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::fmod(values[i], divisors[i]);
  return n.builder().floats(shape, std::move(values));
}

Results split_to_sequence(const Node& n) {
  Sequence parts = {n.axis(0), {0}, n.has(1) || n.flag("keepdims", true)};
  const Index size = n[0].size(parts.axis);
  Indices& bounds = parts.bounds;
  if (n.has(1) && n[1].rank() != 0) {
    for (const Index part : n.known_integers(1, "split"))
      bounds.push_back(bounds.back() + within("split", part, 0));
    require(bounds.back() == size,
            {"split: got a sum of ", bounds.back(), ", expected the axis's size, ", size});
  } else {
    const Index most = n.has(1) ? within("split", n.known_integer(1, "split"), 1) : 1;
    spend_on_table(size / most);
    while (bounds.back() < size) bounds.push_back(std::min(bounds.back() + most, size));
  }
  Value sequence = n[0];
  sequence.sequence = std::make_shared<Sequence>(std::move(parts));
  return sequence;
}

Results sequence_at(const Node& n) {
  const Value& whole = n.value(0);
  require(whole.sequence != nullptr, {"input 0: got a tensor, expected a sequence"});
  const auto& [axis, bounds, keeps_axis] = *whole.sequence;
  const Index count = std::ssize(bounds) - 1;
  Index i = within("position", n.known_integer(1, "position"), -count, count - 1);
  if (i < 0) i += count;
  const Index size = bounds[i + 1] - bounds[i];
  const Tensor part = slice(whole.tensor, axis, size == 0 ? 0 : bounds[i], size);
  return keeps_axis ? part : squeeze(part, {axis});
}

constexpr Operator kAtLoadTime[] = {
    {"Constant", 0,
     "value sparse_value value_float value_floats value_int value_ints value_string value_strings",
     constant},
    {"ConstantOfShape", 1, "value", constant_of_shape},
    {"If", 1, "then_branch else_branch", nullptr},  // the Translator goes into the branch
    {"Mod", 2, "fmod", mod},
    {"Range", 3, "stash_type", range_of_numbers},
    {"SequenceAt", 2, "", sequence_at},
    {"Shape", 1, "start end", shape_of},
    {"Size", 1, "", size_of},
    {"SplitToSequence", 2, "axis keepdims", split_to_sequence},
};

}  // namespace

Operators load_time_operators() { return kAtLoadTime; }

}  // namespace turnpike::detail::formats::onnx
