// Strokes that work along axes: reductions, softmax and norms.
#include <map>

#include "networks/random/strokes.h"

namespace test::sketches {
namespace {

using V = const Doubles&;

// Large, so that a row of nearly equal values does not magnify their rounding errors.
constexpr float kEpsilon = 0.0625f;

Ints any_axes(Sketch& s, const Value& x) {
  Ints axes;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (s.random.one_in(3)) axes.push_back(axis);
  }
  return axes.empty() ? Ints{any_axis(s, x)} : axes;
}

Ints axes_from(Index first, Index rank) {
  Ints axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Tensor without_axes(Tensor x, const Ints& axes) {
  for (Index i = std::ssize(axes) - 1; i >= 0; --i) x.shape.erase(x.shape.begin() + axes[i]);
  return x;
}

Tensor scaled_and_shifted(const Tensors& operands) {
  return reference::elementwise(operands,
                                [](V v) { return v[0] * v[1] + (v.size() > 2 ? v[2] : 0); });
}

Value any_reduce(Sketch& s, Value x) {
  if (x.rank() < 2) x = with_rank(s, x, 2);
  if (x.type == Type::boolean) x = cast(s, x, Type::int64);
  const char* op = x.is_float()
                       ? s.random.pick({"ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax",
                                        "ReduceMin", "ReduceL1", "ReduceL2", "ReduceSumSquare"})
                       : s.random.pick({"ReduceSum", "ReduceMax", "ReduceMin"});
  const Ints axes = any_axes(s, x);
  if (s.random.one_in(2)) return reduce(s, op, x, axes, s.random.one_in(2));
  const Value y = reduce(s, op, x, axes, true);
  return apply(s, s.random.pick({"Sub", "Min"}), {x, y});
}

Value product_of(Sketch& s, Value x) {
  if (x.rank() < 2) x = with_rank(s, x, 2);
  const Ints axes = any_axes(s, x);
  return reduce(s, "ReduceProd", apply(s, "Cos", {x}), axes, true);
}

Value position(Sketch& s, Value x) {
  if (x.rank() < 2) x = with_rank(s, x, 2);
  if (x.type == Type::boolean) x = cast(s, x, Type::float32);
  if (!x.is_exact) x = s.input(x.type, x.shape);
  const Index axis = any_axis(s, x);
  const bool is_max = s.random.one_in(2);
  const bool is_last = s.random.one_in(3);
  const bool keeps_axis = s.random.one_in(2);
  const auto find = [=](V v) {
    const double best = is_max ? std::ranges::max(v) : std::ranges::min(v);
    return static_cast<double>(is_last ? v.rend() - std::find(v.rbegin(), v.rend(), best) - 1
                                       : std::ranges::find(v, best) - v.begin());
  };
  return s.node(is_max ? "ArgMax" : "ArgMin", {x},
                {{"axis", axis}, {"keepdims", keeps_axis}, {"select_last_index", is_last}},
                Result{Type::int64}, [=](const Tensors& in) {
                  return without_axes(reference::reduce(in[0], {axis}, find),
                                      keeps_axis ? Ints{} : Ints{axis});
                });
}

Value softmax(Sketch& s, Value x) {
  if (x.rank() == 0) x = with_rank(s, x, 1);
  const Index axis = s.random.one_in(2) ? x.rank() - 1 : any_axis(s, x);
  const bool log = s.random.one_in(3);
  return s.node(log ? "LogSoftmax" : "Softmax", {x}, {{"axis", spelled(s, axis, x.rank())}},
                Result{}, [=](const Tensors& in) { return reference::softmax(in[0], axis, log); });
}

Value layer_norm(Sketch& s, Value x) {
  if (x.rank() == 0) x = with_rank(s, x, 1);
  const Index axis = s.random.one_in(2) ? x.rank() - 1 : any_axis(s, x);
  const bool rms = s.opset >= 23 && s.random.one_in(3);
  const Shape row(x.shape.begin() + axis, x.shape.end());
  Values inputs = {x, s.random.one_in(4) ? any_value(s, x.type, row) : s.weights(x.type, row)};
  if (!rms && s.random.one_in(2)) inputs.push_back(s.weights(x.type, row));
  return s.node(rms ? "RMSNormalization" : "LayerNormalization", inputs,
                {{"axis", spelled(s, axis, x.rank())}, {"epsilon", kEpsilon}}, Result{},
                [=](Tensors in) {
                  in[0] = reference::normalize(in[0], axes_from(axis, x.rank()), kEpsilon, rms);
                  return scaled_and_shifted(in);
                });
}

Value channel_norm(Sketch& s, Value x) {
  if (x.rank() < 3) x = with_rank(s, x, 3);
  const Index channels = x.shape[1];
  const bool has_groups = s.opset >= 21 && s.random.one_in(2);
  const Index groups = !has_groups ? channels : channels % 2 == 0 ? 2 : 1;
  Attributes attributes = {{"epsilon", kEpsilon}};
  if (has_groups) attributes.emplace_back("num_groups", groups);
  return s.node(has_groups ? "GroupNormalization" : "InstanceNormalization",
                {x, s.weights(x.type, {channels}), s.weights(x.type, {channels})}, attributes,
                Result{}, [=](Tensors in) {
                  in[0].shape = {x.shape[0] * groups, x.count() / x.shape[0] / groups};
                  in[0] = {x.shape, reference::normalize(in[0], {1}, kEpsilon, false).values};
                  for (const int i : {1, 2}) in[i].shape.resize(x.rank() - 1, 1);
                  return scaled_and_shifted(in);
                });
}

// As exporters spell it out. Half of these have one fault that makes them something else.
Value spelled_norm(Sketch& s, Value x) {
  enum class Fault {
    sum_for_mean,
    mean_of_other,
    mean_along_others,
    variance_along_others,
    variance_of_x,
    fourth_power,
    product_with_x,
    epsilon_outside,
    epsilons_differ,
    no_root,
    negated,
    x_on_top,
    none
  };
  if (x.rank() < 2) x = with_rank(s, x, 2);
  const Fault fault = s.random.one_in(2) ? Fault::none : s.random.up_to(Fault::none);
  const Ints axes = s.random.one_in(3) ? any_axes(s, x) : axes_from(any_axis(s, x), x.rank());
  const Ints others = {(axes[0] + 1) % x.rank()};
  const auto seen = [&](const Value& value) {
    if (s.random.one_in(12)) s.pool.push_back(value);
    return value;
  };
  const auto center = [&] {
    if (fault == Fault::sum_for_mean)
      return apply(s, "Sub", {x, reduce(s, "ReduceSum", x, axes, true)});
    const Value source = fault == Fault::mean_of_other ? any_value(s, x.type, x.shape) : x;
    const Value mean = seen(
        reduce(s, "ReduceMean", source, fault == Fault::mean_along_others ? others : axes, true));
    return apply(s, "Sub", {x, mean});
  };
  const Value centered = s.random.one_in(4) ? x : seen(center());
  const Value base = fault == Fault::variance_of_x ? x : centered;
  Value square;
  if (fault == Fault::product_with_x) {
    square = apply(s, "Abs", {apply(s, "Mul", {base, x})});
  } else if (fault == Fault::fourth_power || s.random.one_in(2)) {
    square = apply(s, "Pow", {base, s.scalar(x.type, fault == Fault::fourth_power ? 4 : 2)});
  } else {
    square = apply(s, "Mul", {base, base});
  }
  const Value variance = seen(
      reduce(s, "ReduceMean", square, fault == Fault::variance_along_others ? others : axes, true));
  const Value epsilon = fault == Fault::epsilons_differ
                            ? s.weights(x.type, narrower(s, x.shape), kEpsilon, 1)
                            : s.scalar(x.type, fault == Fault::epsilon_outside ? 0.5 : kEpsilon);
  const Value deviation = seen(
      fault == Fault::epsilon_outside ? apply(s, "Add", {apply(s, "Sqrt", {variance}), epsilon})
      : fault == Fault::no_root       ? apply(s, "Add", {variance, epsilon})
                                      : apply(s, "Sqrt", {apply(s, "Add", {variance, epsilon})}));
  const Value top = fault == Fault::x_on_top ? x
                    : fault == Fault::negated
                        ? apply(s, "Sub", {reduce(s, "ReduceMean", x, axes, true), x})
                    : centered.number != x.number && s.random.one_in(4) ? center()
                                                                        : centered;
  Value y = s.random.one_in(3) ? apply(s, "Mul", {top, apply(s, "Reciprocal", {deviation})})
                               : apply(s, "Div", {top, deviation});
  while (s.random.one_in(2)) y = rescale(s, y);
  return y;
}

}  // namespace

Value reduce(Sketch& s, std::string_view op, const Value& x, const Ints& axes, bool keeps_axes) {
  static const std::map<std::string_view, double (*)(V)> functions = {
      {"ReduceSum", reference::sum_of},
      {"ReduceMean", reference::mean_of},
      {"ReduceSumSquare", reference::squares_of},
      {"ReduceMax", [](V v) { return std::ranges::max(v); }},
      {"ReduceMin", [](V v) { return std::ranges::min(v); }},
      {"ReduceL2", [](V v) { return std::sqrt(reference::squares_of(v)); }},
      {"ReduceL1",
       [](V v) {
         return std::accumulate(v.begin(), v.end(), 0.0,
                                [](double sum, double value) { return sum + std::abs(value); });
       }},
      {"ReduceProd",
       [](V v) { return std::accumulate(v.begin(), v.end(), 1.0, std::multiplies()); }},
  };
  Ints written;
  for (const Index axis : axes)
    written.push_back(x.count() > 0 ? spelled(s, axis, x.rank()) : axis);
  Values inputs = {x};
  Attributes attributes = {{"keepdims", keeps_axes}};
  if (s.opset >= 18 || op == "ReduceSum") {
    inputs.push_back(s.list(written));
  } else {
    attributes.emplace_back("axes", written);
  }
  return s.node(op, inputs, attributes, Result{x.type, op != "ReduceMax" && op != "ReduceMin"},
                [=, f = functions.at(op)](const Tensors& in) {
                  return without_axes(reference::reduce(in[0], axes, f),
                                      keeps_axes ? Ints{} : axes);
                });
}

std::vector<Stroke> row_strokes() {
  return {{5, false, any_reduce}, {1, true, product_of}, {2, false, position},
          {3, true, softmax},     {2, true, layer_norm}, {1, true, channel_norm},
          {4, true, spelled_norm}};
}

}  // namespace test::sketches
