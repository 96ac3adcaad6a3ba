// Softmax, and the operators that normalise.
#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

float epsilon_of(const Node& n) { return n.real("epsilon").value_or(1e-5f); }

Tensor deviation(const Node& n, Tensor variance) {
  return apply(FormulaOp::sqrt, {variance + like(variance, epsilon_of(n))});
}

template <bool kLog>
Results softmax_of(const Node& n) {
  if (n.opset() >= 13) return softmax(n[0], n.axis(-1), kLog);
  // It used to take all axes from this one on as one.
  const Index axis = n.axis(std::min<Index>(1, n[0].rank() - 1));
  if (axis == n[0].rank() - 1) return softmax(n[0], axis, kLog);
  return reshape(softmax(flatten(n[0], axis), 1, kLog), n[0].shape());
}

Results batch_norm(const Node& n) {
  if (n.flag("training_mode") || n.wants(1) || (n.opset() < 7 && !n.flag("is_test")))
    fail(ErrorCode::unsupported,
         {"training mode is not supported: export the model for inference"});
  const Tensor x = n.ranked(0, 1);
  const bool by_channel = x.rank() > 1 && n.flag("spatial", true);
  const auto parameter = [&](int input, Node::Name what) {
    return by_channel ? along(x, 1, n[input], what) : fitting(x, n[input], what);
  };
  const Tensor factor = parameter(1, "scale") / deviation(n, parameter(4, "var"));
  const Tensor shift = parameter(2, "B") - parameter(3, "mean") * factor;
  return x * factor + shift;
}

Results instance_norm(const Node& n) {
  const Tensor x = n.ranked(0, 3);
  const Tensor y = normalize(x, range(2, x.rank()), epsilon_of(n), false);
  return y * along(x, 1, n[1], "scale") + along(x, 1, n[2], "B");
}

Results group_norm(const Node& n) {
  const Tensor x = n.ranked(0, 2);
  const Index groups = within("num_groups", n.integer("num_groups"), 1);
  require(x.size(1) % groups == 0,
          {"got ", x.size(1), " channels, expected a multiple of ", groups});
  Shape shape = x.shape();
  shape[1] /= groups;
  shape.insert(shape.begin() + 1, groups);
  const Tensor y = normalize(reshape(x, shape), range(2, x.rank() + 1), epsilon_of(n), false);
  const auto scaled = [&](Tensor z) {
    return z * along(z, 1, n[1], "scale") + along(z, 1, n[2], "bias");
  };
  // Before opset 21, the scale and the bias have a value for each group, not for each channel.
  if (n.opset() < 21 && n[1].count() != x.size(1)) return reshape(scaled(y), x.shape());
  return scaled(reshape(y, x.shape()));
}

Results layer_norm(const Node& n) {
  const Tensor x = n[0];
  const Indices axes = range(n.axis(-1), x.rank());
  Tensor y = normalize(x, axes, epsilon_of(n), false) * fitting(x, n[1], "Scale");
  if (n.has(2)) y = y + fitting(x, n[2], "B");
  if (!n.wants(1) && !n.wants(2)) return y;
  const Tensor mean = reduce(ReductionOp::mean, x, axes);
  const Tensor centred = x - mean;
  return {y, mean, like(x, 1) / deviation(n, reduce(ReductionOp::mean, centred * centred, axes))};
}

Results rms_norm(const Node& n) {
  const Tensor x = n[0];
  const Indices axes = range(n.axis(-1), x.rank());
  return normalize(x, axes, epsilon_of(n), true) * fitting(x, n[1], "scale");
}

// `stash_type` asks for a precision, which is always float32 here. `momentum` is for training.
constexpr Operator kNormalizing[] = {
    {"BatchNormalization", 5, "epsilon is_test momentum spatial training_mode", batch_norm, 6},
    {"GroupNormalization", 3, "epsilon num_groups stash_type", group_norm},
    {"InstanceNormalization", 3, "epsilon", instance_norm},
    {"LayerNormalization", 3, "axis epsilon stash_type", layer_norm},
    {"LogSoftmax", 1, "axis", softmax_of<true>},
    {"RMSNormalization", 2, "axis epsilon stash_type", rms_norm},
    {"Softmax", 1, "axis", softmax_of<false>},
};

}  // namespace

Operators normalizing_operators() { return kNormalizing; }

}  // namespace turnpike::detail::formats::onnx
