// Strided copies and transpositions, for converting between layouts.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

void copy_rows(const CopyShape& /*shape*/, const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  for (Index r = 0; r < a.rows; ++r) {
    for_each_chunk<float>(a.columns, [&](auto chunk, int) TURNPIKE_LAMBDA {
      chunk.store(chunk.load(a.from + r * a.from_stride), a.to + r * a.to_stride);
    });
  }
}

// A square of kSide by kSide values.
#if HWY_TARGET == HWY_SCALAR
inline constexpr Index kSide = 1;
HWY_INLINE void transpose_square(const float* from, Index /*from_stride*/, float* to,
                                 Index /*to_stride*/) {
  *to = *from;
}
#else
inline constexpr Index kSide = 4;
HWY_INLINE void transpose_square(const float* from, Index from_stride, float* to, Index to_stride) {
  const hn::Full128<float> d;
  hn::Vec<decltype(d)> v[4];
  unrolled<4>([&](int i) TURNPIKE_LAMBDA { v[i] = hn::LoadU(d, from + i * from_stride); });
  // Two perfect shuffles transpose four by four.
  unrolled<2>([&](int) TURNPIKE_LAMBDA {
    const decltype(hn::Zero(d)) mixed[4] = {
        hn::InterleaveLower(d, v[0], v[2]), hn::InterleaveUpper(d, v[0], v[2]),
        hn::InterleaveLower(d, v[1], v[3]), hn::InterleaveUpper(d, v[1], v[3])};
    unrolled<4>([&](int i) TURNPIKE_LAMBDA { v[i] = mixed[i]; });
  });
  unrolled<4>([&](int i) TURNPIKE_LAMBDA { hn::StoreU(v[i], d, to + i * to_stride); });
}
#endif

void transpose(const CopyShape& /*shape*/, const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  if (a.rows < kSide || a.columns < kSide) {
    for (Index r = 0; r < a.rows; ++r) {
      for (Index c = 0; c < a.columns; ++c)
        a.to[r * a.to_stride + c] = a.from[c * a.from_stride + r];
    }
    return;
  }
  // A band of 16 rows uses whole cache lines of the source. The last squares overlap their
  // neighbours.
  constexpr Index kBand = kCacheLine / kFloatBytes;
  for (Index band = 0; band < a.rows; band += kBand) {
    for (Index column = 0; column < a.columns; column += kSide) {
      for (Index row = band; row < std::min(band + kBand, a.rows); row += kSide) {
        const Index r = std::min(row, a.rows - kSide);
        const Index c = std::min(column, a.columns - kSide);
        transpose_square(a.from + c * a.from_stride + r, a.from_stride, a.to + r * a.to_stride + c,
                         a.to_stride);
      }
    }
  }
}

KernelFn<CopyShape> choose_copy(const CopyShape& shape) {
  return shape.transpose ? transpose : copy_rows;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const CopyShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_copy)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
