#include "ops/activations.h"

#include <string>

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

struct Defaults {
  std::optional<float> alpha = {};
  std::optional<float> beta = {};
};

Defaults defaults_of(ActivationKind kind) {
  switch (kind) {
    case ActivationKind::hard_sigmoid: return {0.2f, 0.5f};
    case ActivationKind::leaky_relu: return {0.01f};
    case ActivationKind::thresholded_relu:
    case ActivationKind::elu: return {1.0f};
    case ActivationKind::affine: return {1.0f, 0.0f};
    case ActivationKind::scaled_tanh: return {1.0f, 1.0f};
    case ActivationKind::clamp: return {0.0f, 6.0f};
    case ActivationKind::selu: return {1.67326324f, 1.05070099f};
    default: return {};
  }
}

float parameter(const std::string& field, std::optional<float> given,
                std::optional<float> standard) {
  if (!given) return standard.value_or(0);
  require(standard.has_value(),
          {std::string_view(field), ": got ", *given, ", but this kind of activation takes none"});
  check_finite(field, *given);
  return *given;
}

}  // namespace

Function resolve(std::string_view field, const Activation& activation) {
  const std::string name(field);
  check_enum(name + ".kind", activation.kind, ActivationKind::selu);
  const Defaults defaults = defaults_of(activation.kind);
  if (activation.kind == ActivationKind::clamp) {
    const float low = activation.alpha.value_or(defaults.alpha.value_or(0));
    const float high = activation.beta.value_or(defaults.beta.value_or(0));
    require(low <= high, {field, ": got a clamp from alpha = ", low, " to beta = ", high,
                          ", expected alpha <= beta"});
    return {activation.kind, low, high};
  }
  return {activation.kind, parameter(name + ".alpha", activation.alpha, defaults.alpha),
          parameter(name + ".beta", activation.beta, defaults.beta)};
}

CellOptions resolve(std::string_view field, const CellActivations& activations, int used) {
  const std::string name(field);
  const CellOptions cell = {.gate = resolve(name + ".gate", activations.gate),
                            .candidate = resolve(name + ".candidate", activations.candidate),
                            .output = resolve(name + ".output", activations.output)};
  require(used == 3 || cell.output == kPlainCell.output,
          {field, ".output: only an lstm has one, expected the default, tanh"});
  require(used >= 2 || cell.gate == kPlainCell.gate,
          {field, ".gate: an rnn has only the candidate, expected the default, sigmoid"});
  return cell;
}

}  // namespace turnpike::detail
