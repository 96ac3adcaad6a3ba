// Random sizes and operands, and the nodes that make a value fit.
#include "networks/random/strokes.h"

namespace test::sketches {
namespace {

Value resize_axis(Sketch& s, Value x, Index axis, Index size) {
  while (x.shape[axis] < size) x = concat(s, {x, x}, axis);
  if (x.shape[axis] == size) return x;
  return slice(s, x, axis, s.random.between(0, x.shape[axis] - size), size);
}

Index any_divisor(Sketch& s, Index size) {
  Index divisor = s.random.between(1, size);
  while (size % divisor != 0) --divisor;
  return divisor;
}

}  // namespace

Index any_size(Sketch& s) {
  if (!s.random.one_in(4)) return s.random.between(1, 6);
  return s.random.pick<Index>({7, 8, 8, 9, 12, 15, 16, 16, 17, 24, 31, 32, 33, 48, 65});
}

Index any_axis(Sketch& s, const Value& x) { return s.random.between(0, x.rank() - 1); }

Index spelled(Sketch& s, Index axis, Index rank) { return s.random.one_in(3) ? axis - rank : axis; }

Shape narrower(Sketch& s, Shape shape) {
  if (s.random.one_in(3)) return shape;
  for (Index& size : shape) size = s.random.one_in(2) ? 1 : size;
  if (s.random.one_in(2))
    shape.erase(shape.begin(), shape.begin() + s.random.between(0, std::ssize(shape)));
  return shape;
}

Value any_value(Sketch& s, Type type, const Shape& shape) {
  Values fitting;
  Values others;
  for (const Value& value : s.pool) {
    if (value.type == type && value.count() > 0)
      (value.shape == shape ? fitting : others).push_back(value);
  }
  const auto one_of = [&](const Values& all) {
    return all[s.random.between(0, std::ssize(all) - 1)];
  };
  if (!fitting.empty() && s.random.one_in(2)) return one_of(fitting);
  if (!others.empty() && count_of(shape) > 0 && s.random.one_in(2))
    return fit(s, one_of(others), shape);
  return s.random.one_in(2) ? s.weights(type, shape, -2, 2) : s.input(type, shape);
}

Value fit(Sketch& s, Value x, const Shape& shape) {
  if (x.shape == shape) return x;
  if (x.rank() != std::ssize(shape) || x.count() == count_of(shape) || s.random.one_in(4)) {
    if (x.count() != count_of(shape))
      x = resize_axis(s, reshape(s, x, {x.count()}), 0, count_of(shape));
    return reshape(s, x, shape);
  }
  // Cutting first keeps the values on the way small.
  for (Index axis = 0; axis < x.rank(); ++axis)
    x = resize_axis(s, x, axis, std::min(x.shape[axis], shape[axis]));
  for (Index axis = 0; axis < x.rank(); ++axis) x = resize_axis(s, x, axis, shape[axis]);
  return x;
}

Value with_rank(Sketch& s, Value x, Index rank) {
  if (x.rank() == rank) return x;
  Shape shape = x.rank() == 0 ? Shape{1} : x.shape;
  while (std::ssize(shape) > rank) {
    const Index axis = s.random.between(0, std::ssize(shape) - 2);
    shape[axis] *= shape[axis + 1];
    shape.erase(shape.begin() + axis + 1);
  }
  while (std::ssize(shape) < rank) {
    const Index axis = s.random.between(0, std::ssize(shape) - 1);
    const Index outer = any_divisor(s, shape[axis]);
    shape[axis] /= outer;
    shape.insert(shape.begin() + axis, outer);
  }
  return reshape(s, x, shape);
}

}  // namespace test::sketches
