// Reductions along a row, the strided ops, and sums across rows.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Row s - 1 marks every s-th place. A vector that is loaded from fresh scalar stores would stall.
inline constexpr auto kStrideMarks = [] {
  std::array<std::array<std::int32_t, 2 * kLanes>, kLanes> marks = {};
  for (std::size_t row = 0; row < marks.size(); ++row) {
    for (std::size_t i = 0; i < marks[row].size(); i += row + 1) marks[row][i] = -1;
  }
  return marks;
}();

// Marks every stride-th lane of successive vectors, for a stride of at most the lane count.
class StridePattern {
 public:
  HWY_INLINE explicit StridePattern(Index stride)
      : marks_(kStrideMarks[static_cast<std::size_t>(stride - 1)].data()),
        stride_(stride),
        step_(kLanes % stride) {}
  HWY_INLINE void restart() { phase_ = 0; }
  HWY_INLINE Mask next() {
    const Vec marks = hn::BitCast(kD, hn::LoadU(kDInt, marks_ + phase_));
    phase_ += phase_ + step_ >= stride_ ? step_ - stride_ : step_;
    return hn::MaskFromVec(marks);
  }

 private:
  const std::int32_t* marks_;
  Index stride_;
  Index step_;
  Index phase_ = 0;
};

template <RowOp kOp>
void reduce_rows(const RowShape& shape, const RowShape::Args& args) {
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = args.x + row * shape.size;
    const auto term = [&](auto chunk) TURNPIKE_LAMBDA {
      return kOp == RowOp::abs_sum ? absolute(chunk.load(x)) : chunk.load(x);
    };
    args.out[row] = kOp == RowOp::max ? hn::GetLane(maximum_over(shape.size, term))
                                      : sum_over(shape.size, term);
  }
}

template <RowOp kOp>
void with_short_stride(const RowShape& shape, const RowShape::Args& args) {
  const Index size = shape.size;
  const Vec factor = hn::Set(kD, args.factor);
  StridePattern pattern(shape.stride);
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = args.x + row * size;
    pattern.restart();
    if constexpr (kOp == RowOp::abs_sum) {
      args.out[row] = sum_over(size, [&](auto chunk) TURNPIKE_LAMBDA {
        return hn::IfThenElseZero(pattern.next(), absolute(chunk.load(x)));
      });
    } else {
      float* out = args.out + row * size;
      for_each_chunk<float, 4>(size, [&](auto chunk, int) TURNPIKE_LAMBDA {
        const Vec v = chunk.load(x);
        chunk.store(select(pattern.next(), v * factor, v), out);
      });
    }
  }
}

// With less than one element in a vector, only the copy is vector work.
template <RowOp kOp>
void with_long_stride(const RowShape& shape, const RowShape::Args& args) {
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = args.x + row * shape.size;
    if constexpr (kOp == RowOp::abs_sum) {
      double sum = 0;
      for (Index i = 0; i < shape.size; i += shape.stride) sum += std::abs(x[i]);
      args.out[row] = static_cast<float>(sum);
    } else {
      float* out = args.out + row * shape.size;
      if (out != x) std::copy_n(x, shape.size, out);
      for (Index i = 0; i < shape.size; i += shape.stride) out[i] *= args.factor;
    }
  }
}

KernelFn<RowShape> choose_row(const RowShape& shape) {
  const bool is_short = shape.stride <= kLanes;
  if (shape.op == RowOp::sum) return reduce_rows<RowOp::sum>;
  if (shape.op == RowOp::max) return reduce_rows<RowOp::max>;
  if (shape.op == RowOp::strided_scale)
    return is_short ? with_short_stride<RowOp::strided_scale>
                    : with_long_stride<RowOp::strided_scale>;
  if (shape.stride == 1) return reduce_rows<RowOp::abs_sum>;
  return is_short ? with_short_stride<RowOp::abs_sum> : with_long_stride<RowOp::abs_sum>;
}

// The sums of kVectors vectors of columns stay in registers while the rows pass by.
template <bool kIndexed, int kVectors, bool kWhole>
HWY_INLINE void sum_columns(const ColumnSumShape& shape, const ColumnSumShape::Args& args,
                            Index first, Vec& checksum) {
  const auto chunk = [&](int v) TURNPIKE_LAMBDA {
    return Chunk<float, kWhole>{first + v * kLanes, shape.width - first};
  };
  Vec sums[kVectors];
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = hn::Zero(kD); });
  const auto add_rows = [&](Index begin, Index end) TURNPIKE_LAMBDA {
    for (Index r = begin; r < end; ++r) {
      const float* row =
          args.x + (kIndexed ? args.indices[r * shape.index_stride] : r) * shape.width;
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] += chunk(v).load(row); });
    }
  };
  if (args.rows <= kLongestChain) [[likely]] {
    add_rows(0, args.rows);
  } else {
    HWY_ALIGN float totals[kVectors][kLanes] = {};
    for (Index begin = 0; begin < args.rows; begin += kLongestChain) {
      add_rows(begin, std::min(begin + kLongestChain, args.rows));
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = carry_into(totals[v], sums[v]); });
    }
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { sums[v] = hn::Load(kD, totals[v]); });
  }
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { checksum += sums[v]; });
  if (shape.scales) {
    const Vec least = hn::Set(kD, args.least);
    const Vec factor = hn::Set(kD, args.factor);
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
      sums[v] = zero_below(least, sums[v]);
      sums[v] = args.divides != 0 ? divide(sums[v], factor) : sums[v] * factor;
    });
  }
  float* out = args.out;
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { chunk(v).store(sums[v], out); });
}

template <bool kIndexed, int kVectors = kRegisters / 2>
HWY_INLINE void sum_columns_from(const ColumnSumShape& shape, const ColumnSumShape::Args& args,
                                 Index first, Vec& checksum) {
  for (; first + kVectors * kLanes <= shape.width; first += kVectors * kLanes)
    sum_columns<kIndexed, kVectors, true>(shape, args, first, checksum);
  if constexpr (kVectors > 1) {
    sum_columns_from<kIndexed, kVectors / 2>(shape, args, first, checksum);
  } else if (first < shape.width) {
    sum_columns<kIndexed, 1, false>(shape, args, first, checksum);
  }
}

template <bool kIndexed>
void column_sum(const ColumnSumShape& shape, const ColumnSumShape::Args& args) {
  Vec checksum = hn::Zero(kD);
  sum_columns_from<kIndexed>(shape, args, 0, checksum);
  *args.checksum = hn::GetLane(sum_of_lanes(checksum));
}

KernelFn<ColumnSumShape> choose_column_sum(const ColumnSumShape& shape) {
  return shape.index_stride != 0 ? column_sum<true> : column_sum<false>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const RowShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_row)(shape));
}

AnyKernelFn find(const ColumnSumShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_column_sum)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
