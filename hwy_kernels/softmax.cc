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

// Takes a few bundles of short rows through each pass together. Combining the lanes of a row is a
// chain of latencies, which they then share. A row has the same bits in any company.
template <int kBundle>
class ShortRows {
 public:
  static constexpr int kBundles = kBundle > 1 ? 4 : 1;
  static constexpr Index kMostRows = Index{kBundles} * kBundle;

  HWY_INLINE explicit ShortRows(Index n)
      : n_(n), whole_(n / kLanes * kLanes), tail_{whole_, n - whole_} {
    // The results of bundles that are not there are computed too, and not used.
    for (Index i = 0; i < kPartials; ++i) hn::Store(hn::Set(kD, 1), kD, partials_ + i * kLanes);
  }

  // `rows` is a multiple of kBundle.
  HWY_INLINE void run(const float* x, float* y, Index rows) {
    const auto larger = [](Vec a, Vec b) TURNPIKE_LAMBDA { return hn::Max(a, b); };
    const auto plus = [](Vec a, Vec b) TURNPIKE_LAMBDA { return a + b; };
    for (Index r = 0; r < rows; r += kBundle) start_combining(maxima(x + r * n_, r), r, larger);
    finish_combining(larger, [](Vec largest) TURNPIKE_LAMBDA { return largest; });
    for (Index r = 0; r < rows; r += kBundle)
      start_combining(exponentiate(x + r * n_, y + r * n_, r), r, plus);
    finish_combining(plus, [](Vec sum) TURNPIKE_LAMBDA { return divide(constant(sum, 1), sum); });

    // A load that follows a partial store closely waits for it, so the tails come last.
    for (Index i = 0; i < whole_; i += kLanes) {
      for (Index r = 0; r < rows; ++r)
        hn::StoreU(hn::LoadU(kD, y + r * n_ + i) * hn::Set(kD, per_row_[r]), kD, y + r * n_ + i);
    }
    for (Index r = 0; whole_ < n_ && r < rows; ++r)
      tail_.store(hn::Load(kD, tails_ + r * kLanes) * hn::Set(kD, per_row_[r]), y + r * n_);
  }

 private:
  // A bundle's lanes are first combined until its vectors fit into one, if they can.
  static constexpr int kFirstGroup = std::min<int>(kBundle, kLanes);
  static constexpr int kPerBundle = kBundle / kFirstGroup;
  static constexpr int kPartials = kBundles * kPerBundle;

  template <typename Combine>
  HWY_INLINE void start_combining(Bundle<kBundle> values, Index first, const Combine& combine) {
    combine_neighbours<kFirstGroup, kBundle>(values.v, combine);
    unrolled<kPerBundle>([&](int i) TURNPIKE_LAMBDA {
      hn::Store(values.v[i], kD, partials_ + (first / kFirstGroup + i) * kLanes);
    });
  }

  // Leaves finish(each row's result) in per_row_.
  template <typename Combine, typename Finish>
  HWY_INLINE void finish_combining(const Combine& combine, const Finish& finish) {
    auto all = bundle_of<kPartials>(
        [&](int i) TURNPIKE_LAMBDA { return hn::Load(kD, partials_ + i * kLanes); });
    combine_neighbours<kLanes / kFirstGroup, kPartials>(all.v, combine);
    unrolled<ceil_div(kMostRows, kLanes)>(
        [&](int i) TURNPIKE_LAMBDA { hn::Store(finish(all.v[i]), kD, per_row_ + i * kLanes); });
  }

  // Of each row, lane by lane.
  HWY_INLINE Bundle<kBundle> maxima(const float* x, Index first) {
    auto largest = bundle_of<kBundle>([&](int) TURNPIKE_LAMBDA { return hn::Set(kD, -kInfinity); });
    if (whole_ < n_) {
      unrolled<kBundle>([&](int r) TURNPIKE_LAMBDA {
        largest.v[r] = tail_.fill(tail_.load(x + r * n_), -kInfinity);
        hn::Store(largest.v[r], kD, tails_ + (first + r) * kLanes);
      });
    }
    for (Index i = 0; i < whole_; i += kLanes) {
      largest = bundle_of<kBundle>([&](int r) TURNPIKE_LAMBDA {
        return hn::Max(largest.v[r], hn::LoadU(kD, x + r * n_ + i));
      });
    }
    return largest;
  }

  // Returns the sums of each row, lane by lane.
  HWY_INLINE Bundle<kBundle> exponentiate(const float* x, float* y, Index first) {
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
    return sums;
  }

  // Partial vectors are slow to load and store, so between the passes they wait here. The lanes
  // past the end hold -inf, whose exponential adds nothing.
  HWY_ALIGN float tails_[kMostRows * kLanes];
  HWY_ALIGN float partials_[kPartials * kLanes];
  HWY_ALIGN float per_row_[round_up(kMostRows, kLanes)];  // its maximum, and then 1 over its sum
  const Index n_;
  const Index whole_;
  const Chunk<float, false> tail_;
};

template <int kBundle>
HWY_NOINLINE void softmax_in_bundles(const float* x, float* y, Index n, Index rows) {
  ShortRows<kBundle> together(n);
  for (Index row = 0; row < rows; row += together.kMostRows)
    together.run(x + row * n, y + row * n, std::min(together.kMostRows, rows - row));
}

void softmax_short_rows(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const Index n = shape.size;
  const Index bundled = args.outer / Tuning::kBundle * Tuning::kBundle;
  if (bundled > 0) softmax_in_bundles<Tuning::kBundle>(args.x, args.y, n, bundled);
  if (bundled < args.outer)
    softmax_in_bundles<1>(args.x + bundled * n, args.y + bundled * n, n, args.outer - bundled);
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
