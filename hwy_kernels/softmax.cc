// Softmax.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/bundle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// In all of softmax, the maximum may drop a NaN: its exponential is NaN, and so is the sum that
// divides all.
void softmax_long_rows(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const Index n = shape.size;
  for (Index row = 0; row < args.outer; ++row) {
    const float* x = args.x + row * n;
    float* y = args.y + row * n;
    const Vec largest = hn::MaxOfLanes(
        kD, fold(
                0, n, -kInfinity, [&](auto chunk) TURNPIKE_LAMBDA { return chunk.load(x); },
                [](Vec a, Vec b) TURNPIKE_LAMBDA { return hn::Max(a, b); }));
    const Vec factor = hn::Set(kD, 1 / sum_over(n, [&](auto chunk) TURNPIKE_LAMBDA {
                                     const Vec e = exp(chunk.load(x) - largest);
                                     chunk.store(e, y);
                                     return e;
                                   }));
    for_each_chunk<float, 4>(
        n, [&](auto chunk, int) TURNPIKE_LAMBDA { chunk.store(chunk.load(y) * factor, y); });
  }
}

template <typename Tag, typename V>
HWY_INLINE hn::Vec<Tag> first_lanes([[maybe_unused]] Tag d, V v) {
  if constexpr (std::is_same_v<V, hn::Vec<Tag>>) {
    return v;
  } else {
    return first_lanes(d, LowerHalf(v));
  }
}

// Takes some short rows through each pass together. A row has the same bits in any company.
class ShortRows {
 public:
  static constexpr int kMostRows = 4 * Tuning::kBundle;

  HWY_INLINE explicit ShortRows(Index n)
      : n_(n), whole_(n / kLanes * kLanes), tail_{whole_, n - whole_} {}

  // `rows` is a multiple of kBundle.
  template <int kBundle>
  HWY_INLINE void run(const float* x, float* y, Index rows) {
    for (Index r = 0; r < rows; r += kBundle) find_maxima<kBundle>(x + r * n_, r);
    for (Index r = 0; r < rows; r += kBundle) exponentiate<kBundle>(x + r * n_, y + r * n_, r);
    for (Index r = 0; r < rows; r += kLanes)
      hn::Store(divide(hn::Set(kD, 1), load_first(kD, per_row_ + r, std::min(kLanes, rows - r))),
                kD, per_row_ + r);
    // A load that follows a partial store closely waits for it, so the tails come last.
    for (Index i = 0; i < whole_; i += kLanes) {
      for (Index r = 0; r < rows; ++r)
        hn::StoreU(hn::LoadU(kD, y + r * n_ + i) * hn::Set(kD, per_row_[r]), kD, y + r * n_ + i);
    }
    for (Index r = 0; whole_ < n_ && r < rows; ++r)
      tail_.store(hn::Load(kD, tails_ + r * kLanes) * hn::Set(kD, per_row_[r]), y + r * n_);
  }

 private:
  // Combines the lanes of each vector, into per_row_ from `first` on.
  template <int kBundle, typename Combine>
  HWY_INLINE void keep(Bundle<kBundle> values, Index first, const Combine& combine) {
    combine_neighbours<kLanes, kBundle>(values.v, combine);
    unrolled<ceil_div(kBundle, kLanes)>([&](int i) TURNPIKE_LAMBDA {
      const hn::CappedTag<float, kBundle> d;
      hn::StoreU(first_lanes(d, values.v[i]), d, per_row_ + first + i * kLanes);
    });
  }

  template <int kBundle>
  HWY_INLINE void find_maxima(const float* x, Index first) {
    auto largest = bundle_of<kBundle>([&](int r) TURNPIKE_LAMBDA {
      const Vec v =
          whole_ < n_ ? tail_.fill(tail_.load(x + r * n_), -kInfinity) : hn::Set(kD, -kInfinity);
      hn::Store(v, kD, tails_ + (first + r) * kLanes);
      return v;
    });
    for (Index i = 0; i < whole_; i += kLanes) {
      largest = bundle_of<kBundle>([&](int r) TURNPIKE_LAMBDA {
        return hn::Max(largest.v[r], hn::LoadU(kD, x + r * n_ + i));
      });
    }
    keep(largest, first, [](Vec a, Vec b) TURNPIKE_LAMBDA { return hn::Max(a, b); });
  }

  template <int kBundle>
  HWY_INLINE void exponentiate(const float* x, float* y, Index first) {
    float* const tails = tails_ + first * kLanes;
    auto sums = bundle_of<kBundle>([](int) TURNPIKE_LAMBDA { return hn::Zero(kD); });
    for (Index i = 0; i < n_; i += kLanes) {
      const float* from = i < whole_ ? x + i : tails;
      float* to = i < whole_ ? y + i : tails;
      const Index stride = i < whole_ ? n_ : kLanes;
      const Bundle<kBundle> e = exp(bundle_of<kBundle>([&](int r) TURNPIKE_LAMBDA {
        return hn::LoadU(kD, from + r * stride) - hn::Set(kD, per_row_[first + r]);
      }));
      unrolled<kBundle>([&](int r) TURNPIKE_LAMBDA { hn::StoreU(e.v[r], kD, to + r * stride); });
      sums = sums + e;
    }
    keep(sums, first, [](Vec a, Vec b) TURNPIKE_LAMBDA { return a + b; });
  }

  // Partial vectors are slow to load and store, so between the passes they wait here. The lanes
  // past the end hold -inf, whose exponential adds nothing.
  HWY_ALIGN float tails_[kMostRows * kLanes];
  HWY_ALIGN float per_row_[kMostRows];  // its maximum, then its sum, and then 1 over that
  const Index n_;
  const Index whole_;
  const Chunk<float, false> tail_;
};

void softmax_short_rows(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const Index n = shape.size;
  const Index bundled = args.outer / Tuning::kBundle * Tuning::kBundle;
  ShortRows rows(n);
  for (Index row = 0; row < bundled; row += ShortRows::kMostRows) {
    rows.run<Tuning::kBundle>(args.x + row * n, args.y + row * n,
                              std::min<Index>(ShortRows::kMostRows, bundled - row));
  }
  if (bundled < args.outer)
    rows.run<1>(args.x + bundled * n, args.y + bundled * n, args.outer - bundled);
}

// With an inner axis, each lane has a softmax of its own.
void softmax_columns(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const Index inner = shape.inner;
  const Index end = shape.size * inner;
  for (Index outer = 0; outer < args.outer; ++outer) {
    const float* x = args.x + outer * end;
    float* y = args.y + outer * end;
    for_each_chunk<float>(inner, [&](auto chunk, int) TURNPIKE_LAMBDA {
      Vec largest = hn::Set(kD, -kInfinity);
      Vec total = hn::Zero(kD);
      Vec chain = hn::Zero(kD);
      for (Index i = 0; i < end; i += inner) largest = hn::Max(largest, chunk.load(x + i));
      for (Index i = 0; i < end;) {
        for (const Index stop = std::min(i + kLongestChain * inner, end); i < stop; i += inner) {
          const Vec e = exp(chunk.load(x + i) - largest);
          chunk.store(e, y + i);
          chain += e;
        }
        if (i < end) chain = carry(total, chain);
      }
      const Vec factor = divide(constant(total, 1), total + chain);
      for (Index i = 0; i < end; i += inner) chunk.store(chunk.load(y + i) * factor, y + i);
    });
  }
}

KernelFn<SoftmaxShape> choose_softmax(const SoftmaxShape& shape) {
  if (shape.inner != 1) return softmax_columns;
  return shape.size <= std::min(Tuning::kShortRow, kLongestChain * kLanes) ? softmax_short_rows
                                                                           : softmax_long_rows;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const SoftmaxShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_softmax)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
