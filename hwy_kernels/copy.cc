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
  const auto each_row = [&](const auto& body) TURNPIKE_LAMBDA {
    for (Index r = 0; r < a.rows; ++r) body(a.from + r * a.from_stride, a.to + r * a.to_stride);
  };
  if (a.columns < kLanes) {
    return each_row([&](const float* from, float* to) TURNPIKE_LAMBDA {
      if (a.columns > 0) store_first(load_first(kD, from, a.columns), kD, to, a.columns);
    });
  }
  // The last vector overlaps the one before.
  const Index last = a.columns - kLanes;
  each_row([&](const float* from, float* to) TURNPIKE_LAMBDA {
    for (Index c = 0; c < last; c += kLanes) hn::StoreU(hn::LoadU(kD, from + c), kD, to + c);
    hn::StoreU(hn::LoadU(kD, from + last), kD, to + last);
  });
}

void copy_with_steps(const CopyShape& /*shape*/, const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  for (Index r = 0; r < a.rows; ++r) {
    const float* const from = a.from + r * a.from_stride;
    float* const to = a.to + r * a.to_stride;
#if HWY_TARGET != HWY_SCALAR
    if (a.from_step == 2 && a.to_step == 1 && a.columns > kLanes) {
      const Index last = a.columns - kLanes;
      for (Index c = 0; c < last; c += kLanes) {
        const float* const pair = from + 2 * c;
        hn::StoreU(hn::ConcatEven(kD, hn::LoadU(kD, pair + kLanes), hn::LoadU(kD, pair)), kD,
                   to + c);
      }
      // This starts one value early, so as to end with the last one.
      const float* const pair = from + 2 * last - 1;
      hn::StoreU(hn::ConcatOdd(kD, hn::LoadU(kD, pair + kLanes), hn::LoadU(kD, pair)), kD,
                 to + last);
      continue;
    }
#endif
    for (Index c = 0; c < a.columns; ++c) to[c * a.to_step] = from[c * a.from_step];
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

// From records of kCount values without gaps, to kCount rows.
template <int kCount>
HWY_NOINLINE void split_records(const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  for (Index column = 0; column < a.columns; column += kLanes) {
    const Index c = std::min(column, a.columns - kLanes);
    Vec v[kCount];
    if constexpr (kCount == 2) hn::LoadInterleaved2(kD, a.from + 2 * c, v[0], v[1]);
    if constexpr (kCount == 3) hn::LoadInterleaved3(kD, a.from + 3 * c, v[0], v[1], v[2]);
    unrolled<kCount>([&](int i)
                         TURNPIKE_LAMBDA { hn::StoreU(v[i], kD, a.to + i * a.to_stride + c); });
  }
}

template <int kCount>
HWY_NOINLINE void join_records(const CopyShape::Args& args) {
  const CopyShape::Args a = args;
  for (Index row = 0; row < a.rows; row += kLanes) {
    const Index r = std::min(row, a.rows - kLanes);
    const auto v = [&](int i)
                       TURNPIKE_LAMBDA { return hn::LoadU(kD, a.from + i * a.from_stride + r); };
    if constexpr (kCount == 2) hn::StoreInterleaved2(v(0), v(1), kD, a.to + 2 * r);
    if constexpr (kCount == 3) hn::StoreInterleaved3(v(0), v(1), v(2), kD, a.to + 3 * r);
  }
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
  if (a.from_stride == a.rows && a.columns >= kLanes) {
    if (a.rows == 2) return split_records<2>(a);
    if (a.rows == 3) return split_records<3>(a);
  }
  if (a.to_stride == a.columns && a.rows >= kLanes) {
    if (a.columns == 2) return join_records<2>(a);
    if (a.columns == 3) return join_records<3>(a);
  }
#endif
  transpose_by_values(a);
}

KernelFn<CopyShape> choose_copy(const CopyShape& shape) {
  return shape.transpose ? transpose : shape.has_steps ? copy_with_steps : copy_rows;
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
