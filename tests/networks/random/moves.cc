// Strokes that move values of any type.
#include "networks/random/strokes.h"

namespace test::sketches {
namespace {

Value with_axes(Sketch& s, const Value& x) { return x.rank() > 0 ? x : reshape(s, x, {1}); }

auto reshaped(const Shape& shape) {
  return [=](const Tensors& in) { return Tensor{shape, in[0].values}; };
}

Ints sequence(Index first, Index count, Index step = 1) {
  Ints all;
  for (Index i = 0; i < count; ++i) all.push_back(first + i * step);
  return all;
}

Ints shuffled(Sketch& s, Index count) {
  Ints all = sequence(0, count);
  for (Index i = 1; i < count; ++i) std::swap(all[i], all[s.random.between(0, i)]);
  return all;
}

Value gather(Sketch& s, const Value& x, Index axis, const Value& indices) {
  return s.node("Gather", {x, indices}, {{"axis", spelled(s, axis, x.rank())}}, moved(x),
                [=](const Tensors& in) { return reference::gather(in[0], axis, in[1]); });
}

Value scatter(Sketch& s, const Value& x, const Value& indices, const Value& updates,
              bool adds = false) {
  return s.node(
      "ScatterND", {x, indices, updates}, {{"reduction", adds ? "add" : "none"}},
      Result{x.type, adds}, [=](const Tensors& in) {
        if (adds)
          return reference::scatter(in[0], in[1], in[2], [](double a, double b) { return a + b; });
        return reference::scatter(in[0], in[1], in[2], [](double, double b) { return b; });
      });
}

Value any_reshape(Sketch& s, Value x) {
  // By way of another rank, the new axes need not line up with the old ones.
  if (s.random.one_in(3)) x = with_rank(s, x, s.random.between(1, 2));
  return with_rank(s, x, s.random.between(1, 5));
}

Value squeeze(Sketch& s, Value x) {
  Shape shape = x.shape;
  const Index one = std::ranges::find(shape, 1) - shape.begin();
  if (one < x.rank()) {
    shape.erase(shape.begin() + one);
    return s.node("Squeeze", {x, s.list({spelled(s, one, x.rank())})}, {}, moved(x),
                  reshaped(shape));
  }
  const Index axis = s.random.between(0, x.rank());
  shape.insert(shape.begin() + axis, 1);
  return s.node("Unsqueeze", {x, s.list({spelled(s, axis, x.rank() + 1)})}, {}, moved(x),
                reshaped(shape));
}

Value any_transpose(Sketch& s, Value x) {
  if (x.rank() < 2) x = with_rank(s, x, 3);
  return transpose(s, x, shuffled(s, x.rank()));
}

Value any_slice(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  const auto step = s.random.pick<Index>({1, 1, 1, 1, 2, 3, -1, -1, -2});
  const Index most = (x.shape[axis] - 1) / std::abs(step) + 1;
  const Index count = s.random.between(s.random.one_in(2) ? (most + 1) / 2 : 1, most);
  const Index span = (count - 1) * std::abs(step);
  const Index low = s.random.between(0, x.shape[axis] - 1 - span);
  return slice(s, x, axis, step > 0 ? low : low + span, count, step);
}

Value split(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  const Index size = x.shape[axis];
  if (size == 1) return squeeze(s, x);
  const Index cut = s.random.one_in(2) ? size / 2 : s.random.between(1, size - 1);
  const Values parts =
      s.node("Split", {x, s.list({cut, size - cut})}, {{"axis", axis}}, {moved(x), moved(x)},
             [=](const Tensors& in) {
               return Tensors{reference::take(in[0], axis, sequence(0, cut)),
                              reference::take(in[0], axis, sequence(cut, size - cut))};
             });
  if (x.is_float() && parts[0].shape == parts[1].shape && s.random.one_in(2))
    return apply(s, "Mul", {activate(s, parts[0]), activate(s, parts[1])});
  if (s.random.one_in(4)) return concat(s, {parts[1], parts[0]}, axis);
  const Index kept = s.random.between(0, 1);
  s.pool.push_back(parts[1 - kept]);
  return parts[kept];
}

Value any_concat(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  Values parts = {x};
  for (Index more = s.random.between(1, 3); more > 0; --more) {
    const Index size = s.random.one_in(2) ? x.shape[axis] : s.random.between(1, 5);
    const Value part = x.is_float() && s.random.one_in(4)
                           ? activate(s, x)
                           : any_value(s, x.type, with_size(x.shape, axis, size));
    parts.insert(parts.begin() + s.random.between(0, std::ssize(parts)), part);
  }
  return concat(s, parts, axis);
}

// Two values take turns along an axis, as in a shuffle of channels or a complex number.
Value interleave(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  const Value other = any_value(s, x.type, x.shape);
  Shape apart = x.shape;
  apart.insert(apart.begin() + axis + 1, 1);
  const Value pairs = concat(s, {reshape(s, x, apart), reshape(s, other, apart)}, axis + 1);
  return reshape(s, pairs, with_size(x.shape, axis, 2 * x.shape[axis]));
}

Value constant_gather(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  const auto size = static_cast<double>(x.shape[axis]);
  Shape shape(s.random.between(0, 2));
  for (Index& n : shape) n = s.random.between(1, shape.size() == 1 ? x.shape[axis] + 2 : 3);
  return gather(s, x, axis, s.weights(Type::int64, shape, -size, size - 1));
}

Value run_time_gather(Sketch& s, Value x) {
  x = with_axes(s, x);
  if (s.random.one_in(4)) x = s.weights(x.type, x.shape);
  const Index axis = any_axis(s, x);
  const auto size = static_cast<double>(x.shape[axis]);
  Shape shape(s.random.between(0, 2));
  for (Index& n : shape) n = s.random.between(1, 3);
  if (s.random.one_in(2)) return gather(s, x, axis, s.input(Type::int64, shape, -size, size - 1));
  const Value low =
      apply(s, "Max", {any_value(s, Type::int64, shape), s.scalar(Type::int64, -size)});
  return gather(s, x, axis, apply(s, "Min", {low, s.scalar(Type::int64, size - 1)}));
}

Value expand(Sketch& s, Value x) {
  Shape shape = x.shape;
  for (Index& size : shape) size = size == 1 ? s.random.between(1, 4) : 1;
  if (s.random.one_in(2)) shape.insert(shape.begin(), s.random.between(1, 3));
  return s.node("Expand", {x, s.list(shape)}, {}, moved(x), [=](const Tensors& in) {
    return reference::tabulate(reference::broadcast(x.shape, shape),
                               [&](const Place& place) { return in[0].at(place); });
  });
}

Value tile(Sketch& s, Value x) {
  x = with_axes(s, x);
  Ints repeats(x.rank(), 1);
  for (int i = 0; i < 2; ++i) {
    const Index axis = any_axis(s, x);
    repeats[axis] = s.random.between(1, 3);
  }
  return s.node("Tile", {x, s.list(repeats)}, {}, moved(x), [=](const Tensors& in) {
    Tensor y = in[0];
    for (Index axis = 0; axis < x.rank(); ++axis)
      y = reference::concatenate(Tensors(repeats[axis], y), axis);
    return y;
  });
}

// At constant indices, which are a box as exporters write it, or lie anywhere.
Value constant_scatter(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index depth = s.random.between(1, x.rank());
  const bool is_box = !s.random.one_in(3);
  std::vector<Ints> chosen;
  Shape box;
  for (Index axis = 0; axis < depth; ++axis) {
    const Index size = x.shape[axis];
    box.push_back(s.random.one_in(2) ? size : s.random.between(1, size));
    chosen.push_back(is_box ? sequence(s.random.between(0, size - box[axis]), box[axis])
                            : shuffled(s, size));
  }
  Shape shape = box;
  shape.push_back(depth);
  const Value indices =
      s.constant(Type::int64, reference::tabulate(shape, [&](const Place& place) {
                   return static_cast<double>(chosen[place.back()][place[place.back()]]);
                 }));
  box.insert(box.end(), x.shape.begin() + depth, x.shape.end());
  const Value updates = any_value(s, x.type, box);
  return scatter(s, x, indices, updates, x.type != Type::boolean && s.random.one_in(5));
}

// Indices may repeat only where the updates are added.
Value run_time_scatter(Sketch& s, Value x) {
  x = with_axes(s, x);
  const bool adds = x.type != Type::boolean && s.random.one_in(2);
  const Index count = adds ? s.random.between(1, 4) : 1;
  const auto size = static_cast<double>(x.shape[0]);
  const Value indices = s.input(Type::int64, {count, 1}, -size, size - 1);
  return scatter(s, x, indices, any_value(s, x.type, with_size(x.shape, 0, count)), adds);
}

Value resize(Sketch& s, Value x) {
  if (x.rank() < 3 || x.rank() > 4) x = with_rank(s, x, s.random.between(3, 4));
  const bool is_linear = s.random.one_in(2);
  const std::string mode =
      is_linear ? s.random.pick({"half_pixel", "align_corners", "asymmetric"}) : "asymmetric";
  Doubles scales(x.rank(), 1);
  for (Index axis = 2; axis < x.rank(); ++axis)
    scales[axis] = s.random.pick({1.0, 2.0, 3.0, x.shape[axis] % 2 == 0 ? 0.5 : 2.0});
  const auto compute = [=](const Tensors& in) {
    Tensor y = in[0];
    for (Index axis = 2; axis < x.rank(); ++axis) {
      const auto size = static_cast<double>(x.shape[axis]);
      const double scale = scales[axis];
      Doubles positions(static_cast<std::size_t>(size * scale));
      std::iota(positions.begin(), positions.end(), 0.0);
      for (double& p : positions) {
        p = !is_linear             ? std::floor(p / scale)
            : mode == "asymmetric" ? p / scale
            : mode == "half_pixel" ? (p + 0.5) / scale - 0.5
                                   : p * (size - 1) / std::max(size * scale - 1, 1.0);
      }
      y = reference::interpolate(y, axis, positions);
    }
    return y;
  };
  return s.node("Resize", {x, {}, s.constant(Type::float32, {{x.rank()}, scales})},
                {{"mode", is_linear ? "linear" : "nearest"},
                 {"nearest_mode", "floor"},
                 {"coordinate_transformation_mode", mode}},
                Result{x.type, is_linear}, compute);
}

Value with_empty_part(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  Value empty = s.random.one_in(3) ? s.input(x.type, with_size(x.shape, axis, 0))
                                   : slice(s, x, axis, s.random.between(0, x.shape[axis]), 0);
  if (x.is_float() && s.random.one_in(2)) empty = activate(s, empty);
  if (s.random.one_in(3)) s.output(empty);
  if (x.is_float() && s.random.one_in(4))
    return apply(s, "Add", {x, reduce(s, "ReduceSum", empty, {axis}, true)});
  return s.random.one_in(2) ? concat(s, {empty, x}, axis) : concat(s, {x, empty, x}, axis);
}

// The last entries along an axis are carried, in front of x or behind it.
Value cache(Sketch& s, Value x) {
  x = with_axes(s, x);
  const Index axis = any_axis(s, x);
  const Index kept = s.random.between(1, 6);
  const Value past = s.carried(x.type, with_size(x.shape, axis, kept));
  const bool is_in_front = !s.random.one_in(4);
  Value all = concat(s, is_in_front ? Values{past, x} : Values{x, past}, axis);
  s.carry(slice(s, all, axis, is_in_front ? x.shape[axis] : 0, kept), past);
  return all;
}

// One carried tensor holds the states of several layers, and each replaces its own.
Value stacked_state(Sketch& s, Value x) {
  const Index layers = s.random.between(2, 3);
  Shape shape = x.shape;
  shape.insert(shape.begin(), layers);
  const Value past = s.carried(x.type, shape);
  const bool joins = s.random.one_in(2);
  Value next = past;
  Values states;
  for (Index layer = 0; layer < layers; ++layer) {
    const auto index = static_cast<double>(layer);
    const Value old = gather(s, s.random.one_in(2) ? past : next, 0, s.scalar(Type::int64, index));
    const Value before = x;
    x = activate(s, apply(s, "Add", {x, old}));
    states.push_back(reshape(s, s.random.one_in(2) ? x : before, with_size(shape, 0, 1)));
    if (!joins) next = scatter(s, next, s.constant(Type::int64, {{1, 1}, {index}}), states.back());
  }
  s.carry(joins ? concat(s, states, 0) : next, past);
  return x;
}

// What it is carried from is chosen when the sketch is finished.
Value open_state(Sketch& s, Value x) {
  const Value past = s.carried(x.type, x.shape);
  s.pool.push_back(past);
  return apply(s, x.type == Type::boolean ? "Or" : "Add", {past, x});
}

}  // namespace

Value reshape(Sketch& s, const Value& x, const Shape& shape) {
  Shape written = shape;
  if (!shape.empty() && s.random.one_in(3))
    written[s.random.between(0, std::ssize(shape) - 1)] = -1;
  return s.node("Reshape", {x, s.list(written)}, {}, moved(x), reshaped(shape));
}

Value transpose(Sketch& s, const Value& x, const Ints& order) {
  return s.node("Transpose", {x}, {{"perm", order}}, moved(x),
                [=](const Tensors& in) { return reference::transpose(in[0], order); });
}

Value slice(Sketch& s, const Value& x, Index axis, Index first, Index count, Index step) {
  const Index past = first + count * step;
  const Index end = past < 0 ? INT64_MIN : past >= x.shape[axis] ? INT64_MAX : past;
  return s.node(
      "Slice",
      {x, s.list({first}), s.list({end}), s.list({spelled(s, axis, x.rank())}), s.list({step})}, {},
      moved(x), [=](const Tensors& in) {
        return reference::take(in[0], axis, sequence(first, count, step));
      });
}

Value concat(Sketch& s, const Values& parts, Index axis) {
  return s.node("Concat", parts, {{"axis", spelled(s, axis, parts[0].rank())}}, moved(parts[0]),
                [=](const Tensors& in) { return reference::concatenate(in, axis); });
}

Value pad(Sketch& s, Value x) {
  x = with_axes(s, x);
  const std::string mode = s.random.pick(
      {"constant", "constant", "constant", "edge", "reflect", s.opset >= 19 ? "wrap" : "edge"});
  Ints pads(2 * x.rank());
  std::vector<Ints> sources;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Index size = x.shape[axis];
    Index& before = pads[axis];
    Index& after = pads[x.rank() + axis];
    if (s.random.one_in(axis + 2 >= x.rank() ? 2 : 4)) {
      const Index least = mode == "constant" && size > 2 ? -1 : 0;
      const Index most = mode == "reflect" || mode == "wrap" ? std::min<Index>(size - 1, 3) : 3;
      before = s.random.between(least, most);
      after = s.random.between(least, most);
    }
    sources.push_back(sequence(-before, before + size + after));
    for (Index& i : sources.back()) {
      if (i >= 0 && i < size) continue;
      i = mode == "constant" ? -1
          : mode == "edge"   ? std::clamp<Index>(i, 0, size - 1)
          : mode == "wrap"   ? (i + size) % size
          : i < 0            ? -i
                             : 2 * (size - 1) - i;
    }
  }
  Values inputs = {x, s.list(pads)};
  if (s.random.one_in(3)) inputs.push_back(any_value(s, x.type, {}));
  return s.node("Pad", inputs, {{"mode", mode}}, moved(x), [=](const Tensors& in) {
    Tensor y = in[0];
    for (Index axis = 0; axis < x.rank(); ++axis)
      y = reference::take(y, axis, sources[axis], in.size() > 2 ? in[2].values[0] : 0);
    return y;
  });
}

std::vector<Stroke> moving_strokes() {
  return {{6, false, any_reshape},
          {2, false, squeeze},
          {8, false, any_transpose},
          {8, false, any_slice},
          {3, false, split},
          {6, false, any_concat},
          {2, false, interleave},
          {3, false, constant_gather},
          {2, false, run_time_gather},
          {4, false, pad},
          {2, false, expand},
          {2, false, tile},
          {2, false, constant_scatter},
          {1, false, run_time_scatter},
          {2, true, resize},
          {1, false, with_empty_part},
          {3, false, cache},
          {1, true, stacked_state},
          {2, false, open_state}};
}

}  // namespace test::sketches
