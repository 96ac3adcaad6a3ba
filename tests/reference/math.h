// Activations and weight rounding in float64. References take the library's descriptors as plain
// data, and call none of its code.
#pragma once

#include <turnpike/types.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

namespace reference {

namespace tp = turnpike;
using Index = std::int64_t;
using Doubles = std::vector<double>;

// std::max and std::clamp return their first argument when it is NaN.
inline double relu(double x) { return std::max(x, 0.0); }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
// x * gate, with its limit at -infinity.
inline double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

inline double activate(const tp::Activation& f, double x) {
  using Kind = tp::ActivationKind;
  switch (f.kind) {
    case Kind::identity: return x;
    case Kind::relu: return relu(x);
    case Kind::sigmoid: return sigmoid(x);
    case Kind::tanh: return std::tanh(x);
    case Kind::hard_sigmoid:
      return std::clamp(f.alpha.value_or(0.2f) * x + f.beta.value_or(0.5f), 0.0, 1.0);
    case Kind::softsign: return std::isinf(x) ? std::copysign(1, x) : x / (1 + std::abs(x));
    case Kind::softplus: return relu(x) + std::log1p(std::exp(-std::abs(x)));
    case Kind::leaky_relu: return x < 0 ? f.alpha.value_or(0.01f) * x : x;
    case Kind::thresholded_relu: return x <= f.alpha.value_or(1) ? 0 : x;
    case Kind::elu: return x < 0 ? f.alpha.value_or(1) * std::expm1(x) : x;
    case Kind::affine: return f.alpha.value_or(1) * x + f.beta.value_or(0);
    case Kind::scaled_tanh: return f.alpha.value_or(1) * std::tanh(f.beta.value_or(1) * x);
    case Kind::gelu: return gated(x, std::erfc(-x / std::numbers::sqrt2) / 2);
    case Kind::gelu_tanh:
      return gated(x, sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Kind::silu: return gated(x, sigmoid(x));
    case Kind::hard_swish: return gated(x, std::clamp((x + 3) / 6, 0.0, 1.0));
    case Kind::clamp: return std::clamp<double>(x, f.alpha.value_or(0), f.beta.value_or(6));
    case Kind::selu:
      return f.beta.value_or(1.05070099f) *
             (x < 0 ? f.alpha.value_or(1.67326324f) * std::expm1(x) : x);
  }
  return NAN;
}

// To nearest, with ties to even.
inline double stored(double weight, tp::WeightStorage storage) {
  if (storage == tp::WeightStorage::f32 || weight == 0 || !std::isfinite(weight)) return weight;
  const bool f16 = storage == tp::WeightStorage::f16;
  const double unit =
      std::ldexp(1, std::max(std::ilogb(weight), f16 ? -14 : -126) - (f16 ? 10 : 7));
  return std::nearbyint(weight / unit) * unit;
}

}  // namespace reference
