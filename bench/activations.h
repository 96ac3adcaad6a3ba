// The activations that a case can name, each with its default parameters.
#pragma once

#include <turnpike/types.h>

#include "bench/spec.h"

namespace bench {

struct NamedActivation {
  const char* name;
  turnpike::ActivationKind kind;
};

inline constexpr NamedActivation kActivations[] = {
    {"identity", turnpike::ActivationKind::identity},
    {"relu", turnpike::ActivationKind::relu},
    {"sigmoid", turnpike::ActivationKind::sigmoid},
    {"tanh", turnpike::ActivationKind::tanh},
    {"gelu", turnpike::ActivationKind::gelu},
    {"gelu_tanh", turnpike::ActivationKind::gelu_tanh},
    {"silu", turnpike::ActivationKind::silu},
    {"hard_swish", turnpike::ActivationKind::hard_swish},
    {"clamp", turnpike::ActivationKind::clamp},
    {"selu", turnpike::ActivationKind::selu}};

inline turnpike::ActivationKind read_activation(Spec& spec) {
  std::vector<std::string> names;
  for (const NamedActivation& activation : kActivations) names.emplace_back(activation.name);
  return kActivations[spec.choice("activation", names)].kind;
}

}  // namespace bench
