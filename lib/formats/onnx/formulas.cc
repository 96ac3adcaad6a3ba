// The elementwise operators.
#include <cmath>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

using Op = FormulaOp;
using Kind = ActivationKind;

template <Op kOp>
Results unary(const Node& n) {
  return n.wrapped(apply(kOp, {n[0]}));
}

template <Op kOp>
Results binary(const Node& n) {
  return n.wrapped(apply(kOp, {n[0], n[1]}));
}

template <Kind kKind>
Results activation(const Node& n) {
  return activate({kKind, n.real("alpha"), n.real(kKind == Kind::selu ? "gamma" : "beta")}, n[0]);
}

Tensor combine_all(const Node& n, Op op) {
  Tensor y = n[0];
  for (int i = 1; i < n.inputs(); ++i) y = apply(op, {y, n[i]});
  return y;
}

Tensor of_type(const Node& n, int input, Type type) {
  const Tensor x = n[input];
  require(x.type() == type, {"input ", input, ": got ", tensors::name_of(x.type()), ", expected ",
                             tensors::name_of(type)});
  return x;
}

Tensor truth(const Node& n, int input) { return of_type(n, input, Type::boolean); }

Value convert(const Value& x, DataType to) {
  return {x.type == to ? x.tensor : round_to(wrap(cast(x.tensor, holder_of(to)), to), to), to};
}

Results cast_to(const Node& n) {
  return convert({n[0], n.value(0).type}, DataType{n.integer("to")});
}

Results cast_like(const Node& n) { return convert({n[0], n.value(0).type}, n.value(1).type); }

Results clip(const Node& n) {
  const auto bound = [&](Tensor x, Op op, int input, Node::Name attribute) {
    if (n.has(input)) return apply(op, {x, n.scalar(input)});
    const std::optional<float> value = n.real(attribute);
    return value ? apply(op, {x, like(x, *value)}) : x;
  };
  return bound(bound(n[0], Op::max, 1, "min"), Op::min, 2, "max");
}

Results gelu(const Node& n) {
  const bool is_exact = n.choice("approximate", {"none", "tanh"}) == "none";
  return activate(is_exact ? Kind::gelu : Kind::gelu_tanh, n[0]);
}

Results power(const Node& n) {
  const Tensor x = n[0];
  const Tensor y = n[1];
  const Tensor plain = apply(Op::pow, {x, cast(y, x.type())});
  if (x.type() != Type::int64 || y.type() == Type::int64) return n.wrapped(plain);
  // An integer to a whole power is exact, which float32 would not be.
  const Tensor is_whole = apply(Op::equal, {y, apply(Op::floor, {y})});
  const Tensor rounded = cast(apply(Op::pow, {cast(x, Type::float32), y}), Type::int64);
  return n.wrapped(select(is_whole, plain, rounded));
}

Results prelu(const Node& n) {
  const Tensor x = n[0];
  // Before opset 7, a list of slopes has one for each channel.
  const bool by_channel = n.opset() < 7 && x.rank() > 1 && n[1].rank() == 1 && n[1].count() > 1;
  const Tensor slope = by_channel ? along(x, 1, n[1], "slope") : n[1];
  if (x.type() == Type::float32 && slope.type() == x.type() && slope.is_constant() &&
      slope.count() == 1 && slope.rank() <= x.rank() && std::isfinite(slope.values().floats[0]))
    return activate({ActivationKind::leaky_relu, slope.values().floats[0]}, x);
  return n.wrapped(select(x < like(x, 0), x * slope, x));
}

Results relu(const Node& n) {
  const Tensor x = n[0];
  return x.type() == Type::int64 ? apply(Op::max, {x, like(x, 0)}) : activate(Kind::relu, x);
}

Results swish(const Node& n) {
  const Tensor x = n[0];
  const float alpha = n.real("alpha").value_or(1);
  return alpha == 1 ? activate(Kind::silu, x) : x * activate(Kind::sigmoid, x * like(x, alpha));
}

Results mean(const Node& n) {
  return combine_all(n, Op::add) / like(of_type(n, 0, Type::float32), n.inputs());
}

constexpr int kAny = Operator::kAny;

// Before opset 7, `broadcast` allows a part of what is now always allowed. `saturate` and
// `round_mode` are for 8-bit floats only.
constexpr Operator kFormulas[] = {
    {"Abs", 1, "", unary<Op::abs>},
    {"Add", 2, "broadcast", binary<Op::add>},
    {"And", 2, "broadcast",
     [](auto& n) {
       return apply(Op::min, {truth(n, 0), truth(n, 1)});
     }},
    {"Atan", 1, "", unary<Op::atan>},
    {"Cast", 1, "to saturate round_mode", cast_to, 6},
    {"CastLike", 2, "saturate round_mode", cast_like},
    {"Ceil", 1, "", unary<Op::ceil>},
    {"Clip", 3, "min max", clip},
    {"Cos", 1, "", unary<Op::cos>},
    {"Div", 2, "broadcast", binary<Op::div>},
    {"Elu", 1, "alpha", activation<Kind::elu>},
    {"Equal", 2, "broadcast", binary<Op::equal>},
    {"Erf", 1, "", unary<Op::erf>},
    {"Exp", 1, "", unary<Op::exp>},
    {"Floor", 1, "", unary<Op::floor>},
    {"Gelu", 1, "approximate", gelu},
    {"Greater", 2, "broadcast", binary<Op::greater>},
    {"GreaterOrEqual", 2, "", binary<Op::greater_equal>},
    {"HardSigmoid", 1, "alpha beta", activation<Kind::hard_sigmoid>},
    {"HardSwish", 1, "", activation<Kind::hard_swish>},
    {"LeakyRelu", 1, "alpha", activation<Kind::leaky_relu>},
    {"Less", 2, "broadcast", binary<Op::less>},
    {"LessOrEqual", 2, "", binary<Op::less_equal>},
    {"Log", 1, "", unary<Op::log>},
    {"Max", kAny, "", [](auto& n) { return combine_all(n, Op::max); }},
    {"Mean", kAny, "", mean},
    {"Min", kAny, "", [](auto& n) { return combine_all(n, Op::min); }},
    {"Mul", 2, "broadcast", binary<Op::mul>},
    {"Neg", 1, "", unary<Op::neg>},
    {"Not", 1, "",
     [](auto& n) {
       return apply(Op::equal, {truth(n, 0), like(n[0], 0)});
     }},
    {"Or", 2, "broadcast",
     [](auto& n) {
       return apply(Op::max, {truth(n, 0), truth(n, 1)});
     }},
    {"PRelu", 2, "", prelu},
    {"Pow", 2, "broadcast", power},
    {"Reciprocal", 1, "", [](auto& n) { return like(n[0], 1) / of_type(n, 0, Type::float32); }},
    {"Relu", 1, "", relu},
    {"Round", 1, "", unary<Op::round>},
    {"Selu", 1, "alpha gamma", activation<Kind::selu>, 6},
    {"Sigmoid", 1, "", activation<Kind::sigmoid>},
    {"Sign", 1, "", unary<Op::sign>},
    {"Sin", 1, "", unary<Op::sin>},
    {"Softplus", 1, "", activation<Kind::softplus>},
    {"Softsign", 1, "", activation<Kind::softsign>},
    {"Sqrt", 1, "", unary<Op::sqrt>},
    {"Sub", 2, "broadcast", binary<Op::sub>},
    {"Sum", kAny, "", [](auto& n) { return n.wrapped(combine_all(n, Op::add)); }},
    {"Swish", 1, "alpha", swish},
    {"Tanh", 1, "", activation<Kind::tanh>},
    {"ThresholdedRelu", 1, "alpha", activation<Kind::thresholded_relu>},
    {"Where", 3, "", [](auto& n) { return select(truth(n, 0), n[1], n[2]); }},
};

}  // namespace

Operators formula_operators() { return kFormulas; }

}  // namespace turnpike::detail::formats::onnx
