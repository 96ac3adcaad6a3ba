// Strokes that work on each element by itself.
#include <map>

#include "networks/random/strokes.h"

namespace test::sketches {
namespace {

using Kind = turnpike::ActivationKind;
using V = const Doubles&;

enum class Gives { rounded, exact, boolean };

struct Operator {
  Gives gives;
  double (*f)(V);
};

template <Kind kind>
double activation(V v) {
  return reference::activate({kind}, v[0]);
}

double truth(bool value) { return value ? 1 : 0; }

const std::map<std::string_view, Operator>& operators() {
  using enum Gives;
  static const std::map<std::string_view, Operator> all = {
      {"Abs", {exact, [](V v) { return std::abs(v[0]); }}},
      {"Add", {rounded, reference::sum_of}},
      {"And", {boolean, [](V v) { return v[0] * v[1]; }}},
      {"Atan", {rounded, [](V v) { return std::atan(v[0]); }}},
      {"Ceil", {exact, [](V v) { return std::ceil(v[0]); }}},
      {"Clip", {exact, [](V v) { return std::min(std::max(v[0], v[1]), v[2]); }}},
      {"Cos", {rounded, [](V v) { return std::cos(v[0]); }}},
      {"Div", {rounded, [](V v) { return v[0] / v[1]; }}},
      {"Elu", {rounded, activation<Kind::elu>}},
      {"Equal", {boolean, [](V v) { return truth(v[0] == v[1]); }}},
      {"Erf", {rounded, [](V v) { return std::erf(v[0]); }}},
      {"Exp", {rounded, [](V v) { return std::exp(v[0]); }}},
      {"Floor", {exact, [](V v) { return std::floor(v[0]); }}},
      {"Gelu", {rounded, activation<Kind::gelu>}},
      {"Greater", {boolean, [](V v) { return truth(v[0] > v[1]); }}},
      {"GreaterOrEqual", {boolean, [](V v) { return truth(v[0] >= v[1]); }}},
      {"HardSigmoid", {rounded, activation<Kind::hard_sigmoid>}},
      {"HardSwish", {rounded, activation<Kind::hard_swish>}},
      {"Identity", {exact, [](V v) { return v[0]; }}},
      {"LeakyRelu", {rounded, activation<Kind::leaky_relu>}},
      {"Less", {boolean, [](V v) { return truth(v[0] < v[1]); }}},
      {"LessOrEqual", {boolean, [](V v) { return truth(v[0] <= v[1]); }}},
      {"Log", {rounded, [](V v) { return std::log(v[0]); }}},
      {"Max", {exact, [](V v) { return std::ranges::max(v); }}},
      {"Min", {exact, [](V v) { return std::ranges::min(v); }}},
      {"Mul", {rounded, [](V v) { return v[0] * v[1]; }}},
      {"Neg", {exact, [](V v) { return -v[0]; }}},
      {"Not", {boolean, [](V v) { return 1 - v[0]; }}},
      {"Or", {boolean, [](V v) { return std::ranges::max(v); }}},
      {"PRelu", {rounded, [](V v) { return v[0] < 0 ? v[0] * v[1] : v[0]; }}},
      {"Pow", {rounded, [](V v) { return std::pow(v[0], v[1]); }}},
      {"Reciprocal", {rounded, [](V v) { return 1 / v[0]; }}},
      {"Relu", {exact, activation<Kind::relu>}},
      {"Round", {exact, [](V v) { return std::nearbyint(v[0]); }}},
      {"Selu", {rounded, activation<Kind::selu>}},
      {"Sigmoid", {rounded, activation<Kind::sigmoid>}},
      {"Sign", {exact, [](V v) { return truth(v[0] > 0) - truth(v[0] < 0); }}},
      {"Sin", {rounded, [](V v) { return std::sin(v[0]); }}},
      {"Softplus", {rounded, activation<Kind::softplus>}},
      {"Softsign", {rounded, activation<Kind::softsign>}},
      {"Sqrt", {rounded, [](V v) { return std::sqrt(v[0]); }}},
      {"Sub", {rounded, [](V v) { return v[0] - v[1]; }}},
      {"Sum", {rounded, reference::sum_of}},
      {"Tanh", {rounded, activation<Kind::tanh>}},
      {"Where", {exact, [](V v) { return v[0] != 0 ? v[1] : v[2]; }}},
  };
  return all;
}

// Sometimes it has more than x has, so that both are broadcast.
Value partner(Sketch& s, const Value& x, Type type) {
  Shape shape = narrower(s, x.shape);
  if (s.random.one_in(6)) {
    for (Index i = 1; i <= std::ssize(shape); ++i) {
      if (x.shape[x.rank() - i] == 1) shape[shape.size() - i] = s.random.between(1, 3);
    }
  }
  return any_value(s, type, shape);
}

Value in_any_order(Sketch& s, std::string_view op, const Value& a, const Value& b) {
  return s.random.one_in(2) ? apply(s, op, {a, b}) : apply(s, op, {b, a});
}

Value unary(Sketch& s, Value x) {
  if (x.is_float()) return activate(s, x);
  return apply(s, x.type == Type::boolean ? "Not" : s.random.pick({"Abs", "Neg", "Sign"}), {x});
}

Value binary(Sketch& s, Value x) {
  const Value y = partner(s, x, x.type);
  const char* op = x.type == Type::boolean
                       ? s.random.pick({"And", "Or", "Equal"})
                       : s.random.pick({"Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"});
  return in_any_order(s, op, x, y);
}

Value variadic(Sketch& s, Value x) {
  Values operands = {x};
  for (Index more = s.random.between(2, 9); more > 0; --more)
    operands.push_back(any_value(s, x.type, narrower(s, x.shape)));
  return apply(s, s.random.pick({"Sum", "Max", "Min"}), operands);
}

// Many operations, each of which may read any before it.
Value diamonds(Sketch& s, Value x) {
  Values terms = {x};
  for (Index more = s.random.between(2, s.random.one_in(5) ? 40 : 6); more > 0; --more) {
    const Value other = terms[s.random.between(0, std::ssize(terms) - 1)];
    const Value bounded = apply(s, s.random.pick({"Tanh", "Softsign", "Sigmoid"}), {terms.back()});
    terms.push_back(in_any_order(s, s.random.pick({"Add", "Sub", "Mul", "Max"}), bounded, other));
    if (s.random.one_in(8)) s.pool.push_back(bounded);
  }
  return terms.back();
}

// The functions that need an argument above 0.
Value of_positive(Sketch& s, Value x) {
  const Value positive = apply(s, "Add", {apply(s, "Abs", {x}), s.scalar(x.type, 0.5)});
  switch (s.random.between(0, 2)) {
    case 0: return apply(s, s.random.pick({"Log", "Sqrt", "Reciprocal"}), {positive});
    case 1: return apply(s, "Div", {partner(s, x, x.type), positive});
    default:
      return apply(s, "Pow",
                   {positive, s.scalar(x.type, s.random.pick({-1., -.5, .3, .5, 1., 2.}))});
  }
}

Value any_cast(Sketch& s, Value x) {
  if (!x.is_exact) x = s.input(x.type, x.shape);
  if (!x.is_float() && !s.random.one_in(3)) return cast(s, x, Type::float32);
  return cast(s, x, s.random.pick({Type::int64, Type::boolean}));
}

Value compare(Sketch& s, Value x) {
  if (x.type == Type::boolean) return x;
  if (!x.is_exact) x = s.input(x.type, x.shape);
  Value y = partner(s, x, x.type);
  if (!y.is_exact) y = s.input(y.type, y.shape);
  return in_any_order(
      s, s.random.pick({"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}), x, y);
}

Value where(Sketch& s, Value x) {
  if (x.type == Type::boolean) {
    const Value yes = any_value(s, Type::float32, narrower(s, x.shape));
    return apply(s, "Where", {x, yes, any_value(s, Type::float32, narrower(s, x.shape))});
  }
  if (x.is_float() && s.random.one_in(2)) {
    // Both sides meet at 0, so x need not be exact.
    const Value is_positive = apply(s, "Greater", {x, s.scalar(x.type, 0)});
    return apply(s, "Where", {is_positive, x, apply(s, "Tanh", {x})});
  }
  const Value condition = s.random.one_in(2) ? any_value(s, Type::boolean, narrower(s, x.shape))
                                             : compare(s, any_value(s, x.type, x.shape));
  return apply(s, "Where", {condition, x, any_value(s, x.type, {})});
}

Value whole_numbers(Sketch& s, Value x) {
  if (x.type == Type::int64) {
    const Value divisor = s.scalar(x.type, s.random.pick({-3, -2, 2, 3}));
    return s.node("Div", {x, divisor}, {}, moved(x), [](const Tensors& in) {
      return reference::elementwise(in, [](V v) { return std::trunc(v[0] / v[1]); });
    });
  }
  if (!x.is_float() || !x.is_exact) return unary(s, x);
  return apply(s, s.random.pick({"Floor", "Ceil", "Round", "Sign"}), {x});
}

Value batch_norm(Sketch& s, const Value& x) {
  const Shape channels = {x.shape[1]};
  const Values inputs = {x, s.weights(x.type, channels), s.weights(x.type, channels),
                         s.weights(x.type, channels), s.weights(x.type, channels, 0.5, 2)};
  return s.node("BatchNormalization", inputs, {{"epsilon", 0.125f}}, Result{}, [=](Tensors in) {
    for (std::size_t i = 1; i < in.size(); ++i) in[i].shape.resize(x.rank() - 1, 1);
    return reference::elementwise(
        in, [](V v) { return (v[0] - v[3]) / std::sqrt(v[4] + 0.125) * v[1] + v[2]; });
  });
}

}  // namespace

Value apply(Sketch& s, std::string_view op, const Values& operands) {
  const Operator& found = operators().at(op);
  const Type type = found.gives == Gives::boolean ? Type::boolean : operands.back().type;
  return s.node(op, operands, {}, Result{type, found.gives == Gives::rounded},
                [f = found.f](const Tensors& in) { return reference::elementwise(in, f); });
}

Value cast(Sketch& s, const Value& x, Type type) {
  return s.node("Cast", {x}, {{"to", static_cast<int>(type)}}, Result{type, false},
                [=](const Tensors& in) {
                  return reference::elementwise(in, [=](V v) {
                    return type == Type::boolean ? truth(v[0] != 0)
                           : type == Type::int64 ? std::trunc(v[0])
                                                 : v[0];
                  });
                });
}

Value activate(Sketch& s, Value x) {
  switch (s.random.between(0, 11)) {
    case 0:
      return apply(s, "PRelu",
                   {x, s.weights(x.type, x.count() > 0 ? narrower(s, x.shape) : Shape{})});
    case 1:
      return apply(s, "Clip", {x, s.weights(x.type, {}, -1, 0.25), s.weights(x.type, {}, 0.25, 2)});
    case 2: return apply(s, "Mul", {x, apply(s, "Sigmoid", {x})});
    case 3: return apply(s, "Exp", {apply(s, "Min", {x, s.scalar(x.type, 1.5)})});
    case 4:
    case 5:
    case 6: return apply(s, s.random.pick({"Relu", "Relu", "Tanh", "Sigmoid"}), {x});
    default:
      return apply(
          s,
          s.random.pick({"Abs", "Atan", "Cos", "Elu", "Erf", s.opset >= 20 ? "Gelu" : "Erf",
                         "HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Neg", "Selu", "Sin",
                         "Softplus", "Softsign"}),
          {x});
  }
}

Value rescale(Sketch& s, Value x) {
  if (x.rank() >= 2 && s.random.one_in(3)) return batch_norm(s, x);
  // Mostly along one axis, which may or may not be that of a layer's outputs.
  Shape shape = narrower(s, x.shape);
  if (x.rank() >= 2 && !s.random.one_in(4)) {
    const auto axis = s.random.pick<Index>({1, x.rank() - 1, any_axis(s, x)});
    shape = with_size(Shape(x.rank() - axis, 1), 0, x.shape[axis]);
  }
  if (s.random.one_in(5)) return apply(s, "Div", {x, s.weights(x.type, shape, 0.5, 2)});
  const Value constant = s.weights(x.type, shape, -1.5, 1.5);
  return in_any_order(s, s.random.pick({"Add", "Sub", "Mul", "Mul"}), x, constant);
}

std::vector<Stroke> formula_strokes() {
  return {{8, false, unary},        {10, false, binary},    {1, true, variadic},
          {3, true, diamonds},      {2, true, of_positive}, {3, true, rescale},
          {2, false, any_cast},     {1, false, compare},    {3, false, where},
          {1, false, whole_numbers}};
}

}  // namespace test::sketches
