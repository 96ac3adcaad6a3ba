// A long transform takes two steps, with length = fine * coarse. Write n = n1 * coarse + n2 and
// k = k2 * fine + k1, and let W be the root of unity. Then
//
//   y[k] = the sum over n2 of W^(n2 k) * (the sum over n1 of W^(n1 k1 coarse) * x[n]),
//
// where the inner sum does not depend on k2.
#include "formats/onnx/fourier.h"

#include <cmath>
#include <numbers>

namespace turnpike::detail::formats::onnx {
namespace {

// In floats. One product is best while its matrix is about that of 256 real inputs, or less.
constexpr Index kLargestSingleBasis = 70000;
// In floats: half of the 1 MiB that a network may hold beyond its weights and its values.
constexpr Index kLargestBatchedBasis = 131072;

// The powers of the root of unity.
class Roots {
 public:
  Roots(Index length, bool inverse) : cosines_(length), sines_(length) {
    for (Index i = 0; i < length; ++i) {
      const double angle =
          2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
      // The zeros are exact, so that what should be real has no imaginary part at all.
      const bool is_real = 2 * i % length == 0;
      const bool is_imaginary = !is_real && 4 * i % length == 0;
      cosines_[i] = is_imaginary ? 0 : static_cast<float>(std::cos(angle));
      sines_[i] = is_real ? 0 : static_cast<float>(inverse ? std::sin(angle) : -std::sin(angle));
    }
  }

  // Appends the row of a matrix that takes one part of an input, 0 for the real and 1 for the
  // imaginary, to `count` outputs of `parts` each. Output j is the input times W^(first + j step).
  void append_row(Index part, Index first, Index step, Index count, Index parts,
                  std::vector<float>& matrix) const {
    const Index length = std::ssize(cosines_);
    step %= length;
    for (Index j = 0, power = first % length; j < count; ++j) {
      matrix.push_back(part == 0 ? cosines_[power] : -sines_[power]);
      if (parts == 2) matrix.push_back(part == 0 ? sines_[power] : cosines_[power]);
      power += power + step < length ? step : step - length;
    }
  }

 private:
  std::vector<float> cosines_;
  std::vector<float> sines_;
};

// Entry (b, n, j) is W^(n * (b + j * step)), written out for the parts of n and of j.
struct Basis {
  Index batch;
  Index inputs;
  Index input_parts;
  Index outputs;
  Index output_parts;
  Index step;

  [[nodiscard]] Index rows() const { return inputs * input_parts; }
  [[nodiscard]] Index columns() const { return outputs * output_parts; }
  [[nodiscard]] Index size() const { return batch * rows() * columns(); }
};

// [batch, rows, columns], or [rows, columns] for a batch of 1.
Tensor matrix_of(Context& context, const Roots& roots, const Basis& basis) {
  spend_on_table(basis.size());
  std::vector<float> values;
  values.reserve(basis.size());
  for (Index b = 0; b < basis.batch; ++b) {
    for (Index n = 0; n < basis.inputs; ++n) {
      for (Index part = 0; part < basis.input_parts; ++part)
        roots.append_row(part, n * b, n * basis.step, basis.outputs, basis.output_parts, values);
    }
  }
  Shape shape = {basis.rows(), basis.columns()};
  if (basis.batch > 1) shape.insert(shape.begin(), basis.batch);
  return context.builder.floats(shape, std::move(values));
}

struct TwoSteps {
  TwoSteps(const Basis& whole, Index length, Index fine)
      : inner{1, ceil_div(whole.inputs, length / fine), whole.input_parts, fine, 2, length / fine},
        outer{fine, length / fine, 2, ceil_div(whole.outputs, fine), whole.output_parts, fine} {}

  [[nodiscard]] Index multiplications() const { return inner.size() * outer.inputs + outer.size(); }

  Basis inner;
  Basis outer;  // with a matrix for each k1
};

// Nothing, if one product is better.
std::optional<TwoSteps> choose_steps(const Basis& whole, Index length) {
  if (whole.size() <= kLargestSingleBasis) return {};
  std::optional<TwoSteps> best;
  for (Index factor = 2; factor * factor <= length; ++factor) {
    if (length % factor != 0) continue;
    for (const Index fine : {factor, length / factor}) {
      const TwoSteps steps(whole, length, fine);
      if (steps.multiplications() < (best ? best->multiplications() : whole.size())) best = steps;
    }
  }
  return best;
}

// z is [rows, n2, k1, 2]. This multiplies it by W^(n2 k1), so that all k1 can share one matrix.
Tensor twiddle(Context& context, const Roots& roots, Tensor z) {
  const Index coarse = z.size(1);
  const Index fine = z.size(2);
  const Tensor table = matrix_of(context, roots, {1, coarse, 2, fine, 2, 1});
  const auto term = [&](Index part) {
    const Tensor factors = slice(reshape(table, {coarse, 2, fine, 2}), 1, part, 1);
    return slice(z, 3, part, 1) * reshape(factors, {coarse, fine, 2});
  };
  const Tensor from_real = term(0);
  return from_real + term(1);
}

Tensor in_two_steps(Context& context, const Roots& roots, Tensor x, TwoSteps steps) {
  const Basis& inner = steps.inner;
  Basis& outer = steps.outer;
  const Index rows = x.size(0);
  const Index coarse = outer.inputs;
  const Index fine = inner.outputs;

  x = pad(x, 1, 0, inner.inputs * coarse - x.size(1), like(x, 0));
  x = transpose(reshape(x, {rows, inner.inputs, coarse, inner.input_parts}), {0, 2, 1, 3});
  Tensor z = matmul(reshape(x, {rows, coarse, inner.rows()}), matrix_of(context, roots, inner));
  z = reshape(z, {rows, coarse, fine, 2});
  if (outer.size() > kLargestBatchedBasis) {
    z = twiddle(context, roots, z);
    outer.batch = 1;
  }
  z = reshape(transpose(z, {2, 0, 1, 3}), {fine, rows, outer.rows()});
  const Tensor y = reshape(matmul(z, matrix_of(context, roots, outer)),
                           {fine, rows, outer.outputs, outer.output_parts});
  return reshape(transpose(y, {1, 2, 0, 3}), {rows, outer.outputs * fine, outer.output_parts});
}

}  // namespace

Tensor transform(Context& context, Tensor x, const Fourier& fourier) {
  const Index rows = x.size(0);
  const Basis whole = {1, x.size(1), x.size(2), fourier.outputs, fourier.real_only ? 1 : 2, 1};
  spend_on_table(2 * fourier.length);
  const Roots roots(fourier.length, fourier.inverse);
  const std::optional<TwoSteps> steps = choose_steps(whole, fourier.length);

  const auto& window = fourier.window;
  const bool folds_window = window && window->is_constant() && !steps;
  if (window && !folds_window) x = x * reshape(*window, {whole.inputs, 1});
  if (steps) return slice(in_two_steps(context, roots, x, *steps), 1, 0, whole.outputs);

  Tensor matrix = matrix_of(context, roots, whole);
  if (folds_window) {
    const Tensor by_input = reshape(matrix, {whole.inputs, whole.input_parts * whole.columns()});
    matrix = reshape(by_input * reshape(*window, {whole.inputs, 1}), matrix.shape());
  }
  return reshape(matmul(reshape(x, {rows, whole.rows()}), matrix),
                 {rows, whole.outputs, whole.output_parts});
}

}  // namespace turnpike::detail::formats::onnx
