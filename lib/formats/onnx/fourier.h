// The discrete Fourier transform, as one or two matrix products.
#pragma once

#include "formats/onnx/context.h"

namespace turnpike::detail::formats::onnx {

// y[k] = the sum over n of x[n] * window[n] * e^(-2 pi i k n / length)
struct Fourier {
  Index length;
  Index outputs;                      // k counts from 0 up to this
  bool inverse = false;               // the exponent has no minus sign
  bool real_only = false;             // y has no imaginary parts
  std::optional<Tensor> window = {};  // [inputs]
};

// x is [rows, inputs, parts], with 1 part if it is real and 2 if it is complex, and with at most
// `length` inputs. The result is [rows, outputs, parts].
Tensor transform(Context& context, Tensor x, const Fourier& fourier);

}  // namespace turnpike::detail::formats::onnx
