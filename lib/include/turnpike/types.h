// Choices that several op families share.
#pragma once

#include <optional>

#include "turnpike/status.h"  // for its check of the language version

namespace turnpike {

// With ONNX's formulas, and its defaults for alpha and beta.
enum class ActivationKind {
  identity,
  relu,
  sigmoid,
  tanh,
  hard_sigmoid,      // alpha * x + beta, within [0, 1]; 0.2, 0.5
  softsign,          // x / (1 + |x|)
  softplus,          // log(1 + e^x)
  leaky_relu,        // alpha * x below 0; 0.01
  thresholded_relu,  // 0 up to alpha, then x; 1
  elu,               // alpha * (e^x - 1) below 0; 1
  affine,            // alpha * x + beta; 1, 0
  scaled_tanh,       // alpha * tanh(beta * x); 1, 1
  gelu,              // x * (1 + erf(x / sqrt(2))) / 2
  gelu_tanh,         // the same, with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) for erf
  silu,              // x * sigmoid(x)
  hard_swish,        // x * (x / 6 + 1 / 2, within [0, 1])
  clamp,             // x, within [alpha, beta]; 0, 6, which is ReLU6 (ONNX's Clip has no bounds)
  selu,              // beta * elu(x) with alpha; 1.67326, 1.0507
};

struct Activation {
  ActivationKind kind = ActivationKind::identity;
  std::optional<float> alpha = {};
  std::optional<float> beta = {};
};

// ONNX's f, g and h. A GRU has no `output`; a plain RNN has only `candidate`.
struct CellActivations {
  Activation gate = {ActivationKind::sigmoid};
  Activation candidate = {ActivationKind::tanh};
  Activation output = {ActivationKind::tanh};
};

// How a plan keeps its weight matrices. Arithmetic is float32 in each case.
enum class WeightStorage { f32, f16, bf16 };

// Whose conventions the weights follow.
enum class WeightFormat { pytorch, onnx, keras };

enum class Padding {
  as_given,    // each axis's pad_before and pad_after
  same_upper,  // output = ceil(size / stride), with the odd unit of padding after
  same_lower,  // the same, with the odd unit before
};

enum class Layout {
  channels_first,  // [batch, channels, spatial...]
  channels_last,   // [batch, spatial..., channels]
  blocked8,        // [batch, ceil(channels / 8), spatial..., 8]
  blocked16,       // [batch, ceil(channels / 16), spatial..., 16]
};

}  // namespace turnpike
