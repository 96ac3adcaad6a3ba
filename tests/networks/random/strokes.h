// What is drawn on a sketch. A stroke adds a few nodes that read x, and returns their result.
#pragma once

#include "networks/random/sketch.h"

namespace test::sketches {

struct Stroke {
  int weight;  // how often it is drawn
  bool needs_floats;
  Value (*draw)(Sketch& s, Value x);  // x is not empty
};

std::vector<Stroke> moving_strokes();
std::vector<Stroke> formula_strokes();
std::vector<Stroke> row_strokes();
std::vector<Stroke> layer_strokes();

// ---- Choices

// Mostly small, and sometimes around the width of a vector.
Index any_size(Sketch& s);
Index any_axis(Sketch& s, const Value& x);
// As a file may give it: counted from the front or from the end.
Index spelled(Sketch& s, Index axis, Index rank);
// A constant, a new input, or what an earlier value is made into.
Value any_value(Sketch& s, Type type, const Shape& shape);
// One that can be broadcast to the shape.
Shape narrower(Sketch& s, Shape shape);

// ---- Single nodes

Value reshape(Sketch& s, const Value& x, const Shape& shape);
Value transpose(Sketch& s, const Value& x, const Ints& order);
Value slice(Sketch& s, const Value& x, Index axis, Index first, Index count, Index step = 1);
Value concat(Sketch& s, const Values& parts, Index axis);
// Any operator of formulas.cc that needs no attribute.
Value apply(Sketch& s, std::string_view op, const Values& operands);
Value cast(Sketch& s, const Value& x, Type type);
Value reduce(Sketch& s, std::string_view op, const Value& x, const Ints& axes, bool keeps_axes);

// ---- Several

// x, which is not empty, with some values dropped or repeated.
Value fit(Sketch& s, Value x, const Shape& shape);
// The same values, on that many axes.
Value with_rank(Sketch& s, Value x, Index rank);
// Zeros, or other values, around an axis or cut from it.
Value pad(Sketch& s, Value x);
Value activate(Sketch& s, Value x);
// Scales and shifts by constants, which may go into the weights of a layer.
Value rescale(Sketch& s, Value x);

}  // namespace test::sketches
