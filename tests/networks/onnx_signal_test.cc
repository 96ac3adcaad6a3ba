// DFT and STFT, against their sums in float64.
#include <cmath>
#include <complex>
#include <numbers>

#include "networks/onnx_check.h"

namespace test::onnx {
namespace {

TEST_SUITE_BEGIN("onnx_signal");

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

// The last axis of x holds the parts.
Signal signal_in(const Data& x, Index first, Index count) {
  const Index parts = x.shape.back();
  Signal signal;
  for (Index i = first; std::ssize(signal) < count; ++i)
    signal.emplace_back(x.values[i * parts], parts == 2 ? x.values[i * 2 + 1] : 0);
  return signal;
}

Signal transformed(Signal x, Index length, bool inverse) {
  x.resize(length);
  const auto size = static_cast<double>(length);
  Signal roots(length);
  for (Index i = 0; i < length; ++i)
    roots[i] = std::polar(inverse ? 1 / size : 1,
                          (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / size);
  Signal y(length);
  for (Index k = 0; k < length; ++k)
    for (Index n = 0; n < length; ++n) y[k] += x[n] * roots[k * n % length];
  return y;
}

void append(const Signal& signal, Index count, Data& y) {
  for (Index k = 0; k < count; ++k) {
    y.values.push_back(signal[k].real());
    if (y.shape.back() == 2) y.values.push_back(signal[k].imag());
  }
}

Tensor integer(Index value) { return integers({}, {value}); }

// The sums grow with the root of the length.
double tolerance_for(Index length) { return 2e-6 * std::sqrt(static_cast<double>(length)); }

// One product; a prime; two products, with even and odd factors; two with twiddles between them.
constexpr Index kLengths[] = {1, 2, 7, 64, 277, 400, 525, 2048};

TEST_CASE("DFT of real and complex values, both ways, cut or padded") {
  for (const Index length : kLengths) {
    for (const Index size : {length, length + 3, length / 2 + 1}) {
      for (const int form : {0, 1, 2, 3}) {
        CAPTURE(length);
        CAPTURE(size);
        CAPTURE(form);
        const bool onesided = form == 0;
        const bool inverse = form == 3;
        const Data x = noise({2, size, form < 2 ? 1 : 2});
        Data want = {{2, onesided ? length / 2 + 1 : length, 2}, {}};
        for (const Index row : {0, 1})
          append(transformed(signal_in(x, row * size, size), length, inverse), want.shape[1], want);
        Single{"DFT", {x, integer(length)}, {{"onesided", onesided}, {"inverse", inverse}}}.gives(
            want, inverse ? 2e-6 : tolerance_for(length));
      }
    }
  }
}

TEST_CASE("the inverse of a one-sided DFT gives the real signal back") {
  for (const Index length : kLengths) {
    CAPTURE(length);
    const Data x = noise({1, length, 1});
    Data half = {{1, length / 2 + 1, 2}, {}};
    append(transformed(signal_in(x, 0, length), length, false), half.shape[1], half);
    const Argument given = length % 2 == 0 ? kNone : integer(length);
    Single{"DFT", {half, given}, {{"onesided", 1}, {"inverse", 1}}}.gives(x);
  }
}

TEST_CASE("the axis of a DFT is an attribute or an input, with a default for each") {
  // Of two values, it gives the sum and the difference.
  const Data x = counting({1, 2, 2, 1});
  const Data down = {{1, 2, 2, 2}, {4, 0, 6, 0, -2, 0, -2, 0}};
  const Data across = {{1, 2, 2, 2}, {3, 0, -1, 0, 7, 0, -1, 0}};
  Single{"DFT", {x}, {}, 17}.gives(down);
  Single{"DFT", {x}, {{"axis", 2}}, 17}.gives(across);
  Single{"DFT", {x}, {}, 20}.gives(across);
  Single{"DFT", {x, kNone, integer(-3)}, {}, 20}.gives(down);
  Single{"DFT", {x, kNone, integer(-1)}}.is_refused(kInvalid, "axis: got -1");
  Single{"DFT", {counting({1, 2, 3})}}.is_refused(kInvalid, "last axis of size 3");
  Single{"DFT", {counting({1, 2, 2})}, {{"onesided", 1}}}.is_refused(kInvalid, "a real input");
  Single{"DFT", {counting({1, 10007, 1})}}.is_refused(kLimit, "coefficients");
}

TEST_CASE("STFT with a window that is constant, comes at run time, or is left out") {
  for (const Index length : {6, 15, 1024}) {
    for (const Index parts : {1, 2}) {
      for (const int form : {0, 1, 2}) {
        CAPTURE(length);
        CAPTURE(parts);
        CAPTURE(form);
        const Index step = length / 3;
        const Index size = length + 2 * step + 1;
        const Data x = noise({2, size, parts});
        const Data window = form == 2 ? Data{{length}, Numbers(length, 1)} : noise({length}, 1);
        Data want = {{2, 3, parts == 1 ? length / 2 + 1 : length, 2}, {}};
        for (Index frame = 0; frame < 6; ++frame) {
          Signal signal = signal_in(x, frame / 3 * size + frame % 3 * step, length);
          for (Index i = 0; i < length; ++i) signal[i] *= window.values[i];
          append(transformed(signal, length, false), want.shape[2], want);
        }
        const Argument windows[] = {tensor_of(window), window, kNone};
        Single{"STFT",
               {x, integer(step), windows[form], form == 0 ? kNone : integer(length)},
               {{"onesided", parts == 1}}}
            .gives(want, tolerance_for(length));
      }
    }
  }
  Single{"STFT", {counting({1, 3}), integer(1), kNone, integer(2)}}.gives(
      {{1, 2, 2, 2}, {3, 0, -1, 0, 5, 0, -1, 0}});
  Single{"STFT", {counting({1, 3}), integer(1), kNone, integer(4)}}.is_refused(
      kInvalid, "frame_length: got 4");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test::onnx
