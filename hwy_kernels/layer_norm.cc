// Layer norm and RMS norm.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The mean is shift + offset. Keeping the two apart keeps the digits that one float would lose.
struct Moments {
  float shift;
  float offset;
  float variance;
};

// The sum of some values less the shift, and the sum of their squares.
template <bool kShifted>
HWY_INLINE std::pair<float, float> power_sums(float shift, const float* x, Index n) {
  Vec sums[kFoldChains];
  Vec squares[kFoldChains];
  unrolled<kFoldChains>([&](int u) TURNPIKE_LAMBDA { sums[u] = squares[u] = hn::Zero(kD); });
  for_each_chunk<float, kFoldChains>(n, [&](auto chunk, int u) TURNPIKE_LAMBDA {
    const Vec d = kShifted ? chunk.fill(chunk.load(x) - hn::Set(kD, shift), 0) : chunk.load(x);
    sums[u] += d;
    squares[u] = mul_add(d, d, squares[u]);
  });
  const auto total = [](const Vec* v) TURNPIKE_LAMBDA {
    return hn::GetLane(sum_of_lanes((v[0] + v[1]) + (v[2] + v[3])));
  };
  return {total(sums), total(squares)};
}

// The variance is a difference, which multiplies the error of these sums, so their chains are
// short.
inline constexpr Index kMomentBlock = kFoldChains * (kLongestChain / 4) * kLanes;

template <bool kShifted>
HWY_NOINLINE std::pair<float, float> long_power_sums(float shift, const float* x, Index n) {
  std::pair<double, double> totals = {0, 0};
  for (Index i = 0; i < n; i += kMomentBlock) {
    const auto [sum, squares] = power_sums<kShifted>(shift, x + i, std::min(kMomentBlock, n - i));
    totals = {totals.first + sum, totals.second + squares};
  }
  return totals;
}

template <bool kShifted>
HWY_INLINE Moments moments_about(float shift, const float* x, Index n, float inverse_n) {
  const auto [sum, squares] = n <= kMomentBlock ? power_sums<kShifted>(shift, x, n)
                                                : long_power_sums<kShifted>(shift, x, n);
  const float offset = sum * inverse_n;
  return {shift, offset, squares * inverse_n - offset * offset};
}

// The mean of squares less the square of the mean is accurate while the mean is within the spread.
// If it is not, the moments are taken again about that mean.
HWY_INLINE Moments moments(const float* x, Index n, float inverse_n) {
  Moments m = moments_about<false>(0, x, n, inverse_n);
  for (int retry = 0; retry < 2 && !(m.offset * m.offset <= m.variance && m.variance < kInfinity);
       ++retry) {
    m = moments_about<true>(m.shift + m.offset, x, n, inverse_n);
  }
  if (m.variance < 0 && m.variance > -kInfinity) m.variance = 0;
  return m;
}

// About a mean of 0. Nothing is subtracted from this sum, so its chains can have the usual length.
HWY_INLINE Moments mean_square(const float* x, Index n, float inverse_n) {
  const auto square = [&](auto chunk) TURNPIKE_LAMBDA {
    const Vec v = chunk.load(x);
    return v * v;
  };
  return {0, 0, sum_over(n, square) * inverse_n};
}

// Whether the squares of a row have stayed within float32's range. At the low end, those that are
// lost count for less than the last bit.
HWY_INLINE bool is_in_range(float variance_and_epsilon) {
  return variance_and_epsilon >= 0x1p-100f && variance_and_epsilon < kInfinity;
}

// For the other rows, which are rare.
HWY_NOINLINE void layer_norm_in_float64(const LayerNormShape& shape,
                                        const LayerNormShape::Args& args, Index row) {
  const Index n = shape.size;
  const float* x = args.x + row * n;
  // Differences from the first value keep their digits when the mean dwarfs the spread.
  const double shift = std::isfinite(x[0]) && !shape.rms ? x[0] : 0;
  double offset = 0;
  double variance = 0;
  for (Index i = 0; i < n && !shape.rms; ++i) offset += x[i] - shift;
  offset /= static_cast<double>(n);
  for (Index i = 0; i < n; ++i) variance += (x[i] - shift - offset) * (x[i] - shift - offset);
  const double factor = 1 / std::sqrt(variance / static_cast<double>(n) + shape.epsilon);
  if (args.mean != nullptr) args.mean[row] = static_cast<float>(shift + offset);
  if (args.inverse_deviation != nullptr) args.inverse_deviation[row] = static_cast<float>(factor);
  for (Index i = 0; i < n; ++i) {
    const double normal = (x[i] - shift - offset) * factor;
    const double scaled = args.scale != nullptr ? normal * args.scale[i] : normal;
    args.y[row * n + i] = static_cast<float>(args.bias != nullptr ? scaled + args.bias[i] : scaled);
  }
}

template <bool kAffine>
void layer_norm(const LayerNormShape& shape, const LayerNormShape::Args& args) {
  constexpr Index kMostRows = Tuning::kRowsTogether;
  const Index n = shape.size;
  const Index most_rows = n <= Tuning::kShortRow ? kMostRows : 1;
  const float inverse_n = 1 / static_cast<float>(n);
  const float* scale = args.scale;
  const float* bias = args.bias;
  Moments m[kMostRows];
  float factors[kMostRows];
  for (Index first = 0; first < args.rows; first += most_rows) {
    const Index rows = std::min(most_rows, args.rows - first);
    for (Index r = 0; r < rows; ++r) {
      const float* x = args.x + (first + r) * n;
      m[r] = shape.rms ? mean_square(x, n, inverse_n) : moments(x, n, inverse_n);
      factors[r] = 1 / std::sqrt(m[r].variance + shape.epsilon);
      if (args.mean != nullptr) args.mean[first + r] = m[r].shift + m[r].offset;
      if (args.inverse_deviation != nullptr) args.inverse_deviation[first + r] = factors[r];
    }
    for (Index r = 0; r < rows; ++r) {
      if (!is_in_range(m[r].variance + shape.epsilon)) [[unlikely]] {
        layer_norm_in_float64(shape, args, first + r);
        continue;
      }
      const float* x = args.x + (first + r) * n;
      float* y = args.y + (first + r) * n;
      const Vec shift = hn::Set(kD, m[r].shift);
      const Vec factor = hn::Set(kD, factors[r]);
      if (kAffine && bias == nullptr) {
        for_each_chunk<float>(n, [&](auto chunk, int) TURNPIKE_LAMBDA {
          chunk.store(chunk.load(x) * factor * chunk.load(scale), y);
        });
        continue;
      }
      const Vec rest = hn::Set(kD, -m[r].offset * factors[r]);
      for_each_chunk<float, 4>(n, [&](auto chunk, int) TURNPIKE_LAMBDA {
        const Vec normal = mul_add(chunk.load(x) - shift, factor, rest);
        chunk.store(kAffine ? mul_add(normal, chunk.load(scale), chunk.load(bias)) : normal, y);
      });
    }
  }
}

void any_layer_norm(const LayerNormShape& shape, const LayerNormShape::Args& args) {
  args.scale != nullptr ? layer_norm<true>(shape, args) : layer_norm<false>(shape, args);
}

KernelFn<LayerNormShape> choose_layer_norm(const LayerNormShape& /*shape*/) {
  return any_layer_norm;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const LayerNormShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_layer_norm)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
