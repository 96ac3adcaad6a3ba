// Operations on whole tensors, one element at a time, with the meaning that ONNX gives them.
#pragma once

#include <functional>
#include <numeric>

#include "reference/math.h"

namespace reference {

using Shape = std::vector<Index>;
using Place = std::vector<Index>;  // an index for each axis

inline Index count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

// Row-major. Integers and booleans are doubles too.
struct Tensor {
  Shape shape;
  Doubles values;

  [[nodiscard]] Index rank() const { return std::ssize(shape); }
  // The place may be one in a shape that this tensor is broadcast to.
  [[nodiscard]] Index position(const Place& place) const {
    const Index lacking = std::ssize(place) - rank();
    Index position = 0;
    for (Index axis = 0; axis < rank(); ++axis)
      position = position * shape[axis] + (shape[axis] == 1 ? 0 : place[lacking + axis]);
    return position;
  }
  [[nodiscard]] double at(const Place& place) const { return values.at(position(place)); }
};

// Calls body(place) in row-major order.
inline void for_each_place(const Shape& shape, const std::function<void(const Place&)>& body) {
  Place place(shape.size());
  for (Index left = count_of(shape); left > 0; --left) {
    body(place);
    for (Index axis = std::ssize(shape) - 1; axis >= 0 && ++place[axis] == shape[axis]; --axis)
      place[axis] = 0;
  }
}

// value(place) may change the place.
inline Tensor tabulate(const Shape& shape, const std::function<double(Place&)>& value) {
  Tensor result = {shape, {}};
  Place own;
  for_each_place(shape, [&](const Place& place) { result.values.push_back(value(own = place)); });
  return result;
}

inline Shape with_size(Shape shape, Index axis, Index size) {
  shape[axis] = size;
  return shape;
}

inline Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  for (std::size_t i = 1; i <= b.size(); ++i) {
    if (b[b.size() - i] != 1) shape[a.size() - i] = b[b.size() - i];
  }
  return shape;
}

// f takes one value of each operand.
inline Tensor elementwise(const std::vector<Tensor>& operands,
                          const std::function<double(const Doubles&)>& f) {
  Shape shape;
  for (const Tensor& operand : operands) shape = broadcast(shape, operand.shape);
  Doubles values(operands.size());
  return tabulate(shape, [&](const Place& place) {
    for (std::size_t i = 0; i < operands.size(); ++i) values[i] = operands[i].at(place);
    return f(values);
  });
}

inline Tensor transpose(const Tensor& x, const std::vector<Index>& order) {
  Shape shape;
  for (const Index axis : order) shape.push_back(x.shape[axis]);
  Place source(order.size());
  return tabulate(shape, [&](const Place& place) {
    for (Index axis = 0; axis < x.rank(); ++axis) source[order[axis]] = place[axis];
    return x.at(source);
  });
}

// Entry i of the axis is entry sources[i] of x, or `fill` where that is negative.
inline Tensor take(const Tensor& x, Index axis, const std::vector<Index>& sources,
                   double fill = 0) {
  return tabulate(with_size(x.shape, axis, std::ssize(sources)), [&](Place& place) {
    place[axis] = sources[place[axis]];
    return place[axis] < 0 ? fill : x.at(place);
  });
}

inline Index from_front(double index, Index size) {
  return static_cast<Index>(index) + (index < 0 ? size : 0);
}

inline Tensor gather(const Tensor& x, Index axis, const Tensor& indices) {
  std::vector<Index> sources;
  for (const double index : indices.values) sources.push_back(from_front(index, x.shape[axis]));
  Tensor y = take(x, axis, sources);
  y.shape.insert(y.shape.erase(y.shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return y;
}

inline Tensor scatter(Tensor x, const Tensor& indices, const Tensor& updates,
                      double (*combine)(double old, double update)) {
  const Index depth = indices.shape.back();
  const Index part = count_of({x.shape.begin() + depth, x.shape.end()});
  for (Index i = 0; i < std::ssize(updates.values); ++i) {
    Index first = 0;
    for (Index axis = 0; axis < depth; ++axis) {
      first = first * x.shape[axis] +
              from_front(indices.values[i / part * depth + axis], x.shape[axis]);
    }
    double& value = x.values.at(first * part + i % part);
    value = combine(value, updates.values[i]);
  }
  return x;
}

inline Tensor concatenate(const std::vector<Tensor>& parts, Index axis) {
  Index size = 0;
  for (const Tensor& part : parts) size += part.shape[axis];
  return tabulate(with_size(parts[0].shape, axis, size), [&](Place& place) {
    const Tensor* part = parts.data();
    for (; place[axis] >= part->shape[axis]; ++part) place[axis] -= part->shape[axis];
    return part->at(place);
  });
}

// Linear, at positions along one axis, which are clamped to it.
inline Tensor interpolate(const Tensor& x, Index axis, const Doubles& positions) {
  const Index last = x.shape[axis] - 1;
  return tabulate(with_size(x.shape, axis, std::ssize(positions)), [&](Place& place) {
    const double position = std::clamp(positions[place[axis]], 0.0, static_cast<double>(last));
    const double share = position - std::floor(position);
    place[axis] = static_cast<Index>(position);
    const double low = x.at(place);
    place[axis] = std::min(place[axis] + 1, last);
    return (1 - share) * low + share * x.at(place);
  });
}

// f takes the values along the axes, which stay with a size of 1.
inline Tensor reduce(const Tensor& x, const std::vector<Index>& axes,
                     const std::function<double(const Doubles&)>& f) {
  Tensor y = {x.shape, {}};
  for (const Index axis : axes) y.shape[axis] = 1;
  std::vector<Doubles> groups(count_of(y.shape));
  for_each_place(x.shape,
                 [&](const Place& place) { groups[y.position(place)].push_back(x.at(place)); });
  for (const Doubles& group : groups) y.values.push_back(f(group));
  return y;
}

inline double sum_of(const Doubles& v) { return std::accumulate(v.begin(), v.end(), 0.0); }
inline double squares_of(const Doubles& v) {
  return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
}
inline double mean_of(const Doubles& v) { return sum_of(v) / static_cast<double>(v.size()); }

inline Tensor softmax(const Tensor& x, Index axis, bool log) {
  const Tensor powers = elementwise({x}, [](const Doubles& v) { return std::exp(v[0]); });
  return elementwise({powers, reduce(powers, {axis}, sum_of)},
                     [&](const Doubles& v) { return log ? std::log(v[0] / v[1]) : v[0] / v[1]; });
}

inline Tensor normalize(Tensor x, const std::vector<Index>& axes, double epsilon, bool rms) {
  if (!rms)
    x = elementwise({x, reduce(x, axes, mean_of)}, [](const Doubles& v) { return v[0] - v[1]; });
  const Tensor variance = reduce(
      x, axes, [](const Doubles& v) { return squares_of(v) / static_cast<double>(v.size()); });
  return elementwise({x, variance},
                     [&](const Doubles& v) { return v[0] / std::sqrt(v[1] + epsilon); });
}

// As in NumPy: leading axes are broadcast, and a vector loses the axis that it is lent.
inline Tensor product(Tensor a, Tensor b) {
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  if (!has_rows) a.shape.insert(a.shape.begin(), 1);
  if (!has_columns) b.shape.push_back(1);
  const Index depth = a.shape.back();
  const Index columns = b.shape.back();
  const Shape shape =
      broadcast(with_size(a.shape, a.rank() - 1, 1), with_size(b.shape, b.rank() - 2, 1));
  const Index rank = std::ssize(shape);
  Tensor y = tabulate(shape, [&](const Place& place) {
    const Index row = a.position(with_size(place, rank - 1, 0));
    const Index column = b.position(with_size(place, rank - 2, 0));
    double sum = 0;
    for (Index k = 0; k < depth; ++k) sum += a.values[row + k] * b.values[column + k * columns];
    return sum;
  });
  if (!has_rows) y.shape.erase(y.shape.end() - 2);
  if (!has_columns) y.shape.pop_back();
  return y;
}

}  // namespace reference
