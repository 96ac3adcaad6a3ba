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

HWY_NOINLINE void transpose_by_values(const CopyShape::Args& a) {
  for (Index r = 0; r < a.rows; ++r) {
    for (Index c = 0; c < a.columns; ++c) a.to[r * a.to_stride + c] = a.from[c * a.from_stride + r];
  }
}

#if HWY_TARGET != HWY_SCALAR
// A vector is moved in quads: pieces of four floats, which lie `stride` apart in memory. Loading
// and storing them costs less than moving them between lanes would.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag d, const float* from, [[maybe_unused]] Index stride) {
  if constexpr (constexpr Index kHalfQuads = hn::MaxLanes(Tag()) / 8; kHalfQuads > 0) {
    const hn::Half<Tag> half;
    return hn::Combine(d, load_quads(half, from + kHalfQuads * stride, stride),
                       load_quads(half, from, stride));
  } else {
    return hn::LoadU(d, from);
  }
}

template <typename Tag>
HWY_INLINE void store_quads(hn::Vec<Tag> v, Tag d, float* to, [[maybe_unused]] Index stride) {
  if constexpr (constexpr Index kHalfQuads = hn::MaxLanes(Tag()) / 8; kHalfQuads > 0) {
    const hn::Half<Tag> half;
    store_quads(hn::LowerHalf(half, v), half, to, stride);
    store_quads(hn::UpperHalf(half, v), half, to + kHalfQuads * stride, stride);
  } else {
    hn::StoreU(v, d, to);
  }
}

// Writes kRows by kColumns values. One of the two is 4, and the other is the length of a vector.
template <Index kRows, Index kColumns>
HWY_INLINE void transpose_block(const float* from, Index from_stride, float* to, Index to_stride) {
  const hn::FixedTag<float, std::max(kRows, kColumns)> d;
  hn::Vec<decltype(d)> v[4];
  unrolled<4>([&](int i) TURNPIKE_LAMBDA {
    const float* row = from + i * from_stride;
    v[i] = kRows == 4 ? load_quads(d, row, 4 * from_stride) : hn::LoadU(d, row);
  });
  // Two perfect shuffles transpose each four by four.
  unrolled<2>([&](int) TURNPIKE_LAMBDA {
    const decltype(hn::Zero(d)) mixed[4] = {
        hn::InterleaveLower(d, v[0], v[2]), hn::InterleaveUpper(d, v[0], v[2]),
        hn::InterleaveLower(d, v[1], v[3]), hn::InterleaveUpper(d, v[1], v[3])};
    unrolled<4>([&](int i) TURNPIKE_LAMBDA { v[i] = mixed[i]; });
  });
  unrolled<4>([&](int i) TURNPIKE_LAMBDA {
    float* row = to + i * to_stride;
    kRows == 4 ? hn::StoreU(v[i], d, row) : store_quads(v[i], d, row, 4 * to_stride);
  });
}

// A small matrix with no gaps, whose sides are powers of two, is transposed in kCount registers.
// Taking the even values and then the odd ones moves the lowest bit of each index to the top.
template <int kCount>
HWY_INLINE void transpose_in_registers(const CopyShape::Args& a) {
  Vec v[kCount];
  unrolled<kCount>([&](int i) TURNPIKE_LAMBDA { v[i] = hn::LoadU(kD, a.from + i * kLanes); });
  for (Index rows = a.rows; rows > 1; rows /= 2) {
    Vec sorted[kCount];
    unrolled<kCount / 2>([&](int i) TURNPIKE_LAMBDA {
      sorted[i] = hn::ConcatEven(kD, v[2 * i + 1], v[2 * i]);
      sorted[kCount / 2 + i] = hn::ConcatOdd(kD, v[2 * i + 1], v[2 * i]);
    });
    unrolled<kCount>([&](int i) TURNPIKE_LAMBDA { v[i] = sorted[i]; });
  }
  float* const to = a.to;
  unrolled<kCount>([&](int i) TURNPIKE_LAMBDA { hn::StoreU(v[i], kD, to + i * kLanes); });
}

// A band of 16 rows uses whole cache lines of the source. The last blocks overlap their neighbours.
template <Index kRows, Index kColumns>
HWY_NOINLINE void transpose_by_blocks(const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  constexpr Index kBand = kCacheLine / kFloatBytes;
  for (Index band = 0; band < a.rows; band += kBand) {
    for (Index column = 0; column < a.columns; column += kColumns) {
      for (Index row = band; row < std::min(band + kBand, a.rows); row += kRows) {
        const Index r = std::min(row, a.rows - kRows);
        const Index c = std::min(column, a.columns - kColumns);
        transpose_block<kRows, kColumns>(a.from + c * a.from_stride + r, a.from_stride,
                                         a.to + r * a.to_stride + c, a.to_stride);
      }
    }
  }
}
#endif

void transpose(const CopyShape& /*shape*/, const CopyShape::Args& a) {
#if HWY_TARGET != HWY_SCALAR
  if (a.from_stride == a.rows && a.to_stride == a.columns) {
    if (a.rows * a.columns == 2 * kLanes) return transpose_in_registers<2>(a);
    if (a.rows * a.columns == 4 * kLanes) return transpose_in_registers<4>(a);
    if (a.rows * a.columns == 8 * kLanes) return transpose_in_registers<8>(a);
  }
  if (a.rows >= 4 && a.columns >= 4) {
    if (kLanes > 4 && a.columns >= kLanes) return transpose_by_blocks<4, kLanes>(a);
    if (kLanes > 4 && a.rows >= kLanes) return transpose_by_blocks<kLanes, 4>(a);
    return transpose_by_blocks<4, 4>(a);
  }
#endif
  transpose_by_values(a);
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
