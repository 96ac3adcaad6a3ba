// DFT and STFT. The last axis of their values holds a real part, and perhaps an imaginary one.
#include <algorithm>

#include "formats/onnx/fourier.h"
#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

Index parts_of(Tensor x) {
  require(x.type() == Type::float32, {"got ", tensors::name_of(x.type()), ", expected float32"});
  const Index parts = x.size(x.rank() - 1);
  require(parts == 1 || parts == 2, {"got a last axis of size ", parts,
                                     ", expected 1 for real values or 2 for complex ones"});
  return parts;
}

// 1 / length. Half a spectrum also stands for its mirror image, which has no bin 0 or length / 2.
Tensor inverse_weights(const Node& n, Index inputs, Index length, bool is_half) {
  spend_on_table(inputs);
  std::vector<float> weights(inputs);
  for (Index k = 0; k < inputs; ++k)
    weights[k] = (is_half && k != 0 && 2 * k != length ? 2.0f : 1.0f) / static_cast<float>(length);
  return n.builder().floats({inputs}, std::move(weights));
}

Results dft(const Node& n) {
  Tensor x = n.ranked(0, 2);
  const Index last = x.rank() - 1;
  const Index parts = parts_of(x);
  const Index given =
      n.has(2) ? n.known_integer(2, "axis") : n.integer("axis", n.opset() < 20 ? 1 : -2);
  const Index axis = axis_of(given, x.rank());
  require(axis != last, {"axis: got ", given, ", which holds the parts of a complex number"});
  const bool inverse = n.flag("inverse");
  const bool from_half = n.flag("onesided") && inverse;
  const bool to_half = n.flag("onesided") && !inverse;
  require(!to_half || parts == 1, {"onesided: expected a real input"});
  require(!from_half || parts == 2, {"onesided: expected a complex input for the inverse"});

  const Index size = x.size(axis);
  const Index usual = from_half ? 2 * (size - 1) : size;
  const Index length = within("dft_length", n.has(1) ? n.known_integer(1, "dft_length") : usual, 1);
  const Index inputs = std::min(size, from_half ? length / 2 + 1 : length);
  Fourier fourier = {length, to_half ? length / 2 + 1 : length, inverse, from_half};
  if (inverse) fourier.window = inverse_weights(n, inputs, length, from_half);

  // Swapping two axes is its own inverse.
  Indices order = range(0, x.rank());
  std::swap(order[axis], order[last - 1]);
  x = transpose(slice(x, axis, 0, inputs), order);
  Shape shape = x.shape();
  const Index rows = tensors::checked_count_of({shape.begin(), shape.end() - 2});
  const Tensor y = transform(n.context(), reshape(x, {rows, inputs, parts}), fourier);
  shape[last - 1] = y.size(1);
  shape[last] = y.size(2);
  return transpose(reshape(y, shape), order);
}

Results stft(const Node& n) {
  Tensor x = n.ranked(0, 2, 3);
  // PyTorch leaves out the last axis of a real signal.
  if (x.rank() == 2) x = reshape(x, {x.size(0), x.size(1), 1});
  const Index parts = parts_of(x);
  const bool to_half = n.flag("onesided", true);
  require(!to_half || parts == 1, {"onesided: expected a real input"});
  const Index step = within("frame_step", n.known_integer(1, "frame_step"), 1);
  const Index usual = n.has(2) ? n[2].count() : x.size(1);
  const Index length =
      within("frame_length", n.has(3) ? n.known_integer(3, "frame_length") : usual, 1, x.size(1));
  if (n.has(2)) require_count("window", n[2].count(), length);

  const Index batch = x.size(0);
  const Index frames = (x.size(1) - length) / step + 1;
  const Fourier fourier = {length, to_half ? length / 2 + 1 : length, false, false, n.optional(2)};
  x = reshape(windows(x, 1, frames, step, length), {batch * frames, length, parts});
  return reshape(transform(n.context(), x, fourier), {batch, frames, fourier.outputs, 2});
}

constexpr Operator kSignals[] = {
    {"DFT", 3, "axis inverse onesided", dft},
    {"STFT", 4, "onesided", stft},
};

}  // namespace

Operators signal_operators() { return kSignals; }

}  // namespace turnpike::detail::formats::onnx
