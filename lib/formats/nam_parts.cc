// NAM's list of weights, and its activations.
#include "formats/nam.h"

namespace turnpike::detail::formats::nam {
namespace {

float parameter(const Json& activation, std::string_view key, float otherwise) {
  const std::optional<Json> value =
      activation.is(Json::Type::object) ? activation.find(key) : std::nullopt;
  return value ? value->weight() : otherwise;
}

Value leaky_hard_tanh(const Json& activation, Value x) {
  graph::Builder& builder = *x.builder;
  const Value low = builder.constant(parameter(activation, "min_val", -1));
  const Value high = builder.constant(parameter(activation, "max_val", 1));
  const Value over = x - high;
  const Value under = x - low;
  const Value above = parameter(activation, "max_slope", 0.01f) * over + high;
  const Value below = parameter(activation, "min_slope", 0.01f) * under + low;
  return where_negative(under, below, where_negative(over, x, above));
}

// A model that names this function was trained with it, so it is computed as it stands.
Value fast_tanh(Value x) {
  constexpr float kA = 2.45550750702956f;
  constexpr float kB = 0.893229853513558f;
  constexpr float kC = 0.821226666969744f;
  constexpr float kD = 2.44506634652299f;
  constexpr float kE = 0.814642734961073f;
  const Value a = apply(FormulaOp::abs, {x});
  const Value square = x * x;
  Value above = kC * a + kB;
  above = above * square;
  above = x * (above + (kA * a + kA));
  Value below = a * (kE * a + 1);
  below = below * (square + kD) + kD;
  return above / below;
}

}  // namespace

std::span<const float> Weights::take(Index count, const Json& part) {
  if (count > std::ssize(values_) - taken_)
    list_.refuse({"more: they run out at ", part.path().c_str(), ", with ", taken_ + count});
  taken_ += count;
  return std::span(values_).subspan(taken_ - count, count);
}

Weights::Taken Weights::take(const Conv& conv, const Json& part) {
  return {conv, take(conv.outputs * (conv.inputs / conv.groups) * conv.taps, part),
          take(conv.has_bias ? conv.outputs : 0, part)};
}

Value Weights::apply(const Taken& taken, Value x, Index outputs) {
  const Conv& conv = taken.conv;
  cut_off_ += std::ssize(taken.kernel) - outputs * (x.channels() / conv.groups) * conv.taps +
              (conv.has_bias ? conv.outputs - outputs : 0);
  return graph::convolve(x, {outputs, conv.taps, conv.dilation, conv.groups, taken.kernel,
                             conv.inputs / conv.groups * conv.taps, conv.taps, 1, taken.bias});
}

Index Weights::finish() const {
  if (taken_ != std::ssize(values_)) list_.refuse({taken_});
  return taken_ - cut_off_;
}

Value activated(const Json& activation, Value x, Index width) {
  using enum ActivationKind;
  const bool is_object = activation.is(Json::Type::object);
  const Json type = is_object ? activation["type"] : activation;
  const int found =
      type.one_of({"Tanh", "Sigmoid", "ReLU", "Hardtanh", "SiLU", "Hardswish", "Softsign",
                   "LeakyReLU", "PReLU", "LeakyHardtanh", "LeakyHardTanh", "Fasttanh"});
  constexpr Function kPlain[] = {{tanh}, {sigmoid},    {relu},    {clamp, -1, 1},
                                 {silu}, {hard_swish}, {softsign}};
  if (is_object) {
    activation.allow_only({"type", "negative_slope", "negative_slopes", "min_val", "max_val",
                           "min_slope", "max_slope"});
  }
  if (found < std::ssize(kPlain)) return activate(kPlain[found], x);
  if (type.text() == "Fasttanh") return fast_tanh(x);
  if (type.text().starts_with("LeakyHard")) return leaky_hard_tanh(activation, x);
  if (type.text() == "PReLU" && is_object && !activation.find("negative_slope")) {
    if (const std::optional<Json> list = activation.find("negative_slopes")) {
      const std::vector<float> slopes = list->tensor({list->size() == 1 ? 1 : width});
      return prelu(x, view(x.builder->constant(slopes), 0, std::min(x.channels(), list->size())));
    }
  }
  return activate({leaky_relu, parameter(activation, "negative_slope", 0.01f)}, x);
}

}  // namespace turnpike::detail::formats::nam
