// Elementwise ops and the dense layer.
#pragma once

#include <turnpike/dense.h>
#include <turnpike/elementwise.h>

#include "reference/math.h"

namespace reference {

inline double elementwise(tp::ElementwiseOp op, double a, double x, double y, double out) {
  using Op = tp::ElementwiseOp;
  switch (op) {
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::add_relu: return relu(x + y);
    case Op::mul_add: return out + x * y;
    case Op::scale: return a * x;
    case Op::add_scalar: return a + x;
    case Op::scale_add: return out + a * x;
    case Op::relu: return relu(x);
    case Op::square: return x * x;
    case Op::identity: return x;
    case Op::exp: return std::exp(x);
    case Op::sigmoid: return sigmoid(x);
    case Op::tanh: return std::tanh(x);
  }
  return NAN;
}

// Returns y after the call, gaps included.
inline Doubles dense(const tp::DenseDesc& desc, const tp::DenseWeights& weights, Index rows,
                     std::span<const float> x, std::span<const float> y) {
  const Index k = desc.input_size;
  const Index n = desc.output_size;
  Doubles out(y.begin(), y.end());
  for (Index row = 0; row < rows; ++row) {
    for (Index j = 0; j < n; ++j) {
      double sum = weights.bias.empty() ? 0 : weights.bias[j];
      for (Index i = 0; i < k; ++i) {
        const float w =
            weights.matrix[weights.order == tp::MatrixOrder::output_major ? j * k + i : i * n + j];
        sum += x[row * desc.input_stride.value_or(k) + i] * stored(w, desc.storage);
      }
      double& result = out[row * desc.output_stride.value_or(n) + j];
      result = activate(desc.activation, sum) + (desc.accumulate ? result : 0);
    }
  }
  return out;
}

}  // namespace reference
