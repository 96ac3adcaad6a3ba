// Softmax and its logarithm. One pass finds the maximum. The next sums exp(x - maximum), and leaves
// that in y or, for the logarithm, x - maximum. The last divides by the sum, or subtracts its log.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/bundle-inl.h"
#include "hwy_kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The last pass multiplies by the factor and adds the offset, so one loop serves both ops.
struct Normalizer {
  Vec factor;
  Vec offset;
  [[nodiscard]] HWY_INLINE Vec apply(Vec y) const { return mul_add(y, factor, offset); }
};

// A sum is at least 1, or NaN.
HWY_INLINE Normalizer normalizer(bool is_log, Vec sum) {
  if (!is_log) return {divide(constant(sum, 1), sum), hn::Zero(kD)};
  return {constant(sum, 1), select(is_number(sum), hn::Neg(log_of_normal(sum)), sum)};
}

// In all of softmax, the maximum may drop a NaN: its exponential is NaN, and so is the sum that
// divides all.
void softmax_long_rows(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const bool is_log = shape.log;
  const Index n = shape.size;
  for (Index row = 0; row < args.outer; ++row) {
    const float* x = args.x + row * n;
    float* y = args.y + row * n;
    const Vec largest = hn::MaxOfLanes(
        kD, fold(
                0, n, -kInfinity, [&](auto chunk) TURNPIKE_LAMBDA { return chunk.load(x); },
                [](Vec a, Vec b) TURNPIKE_LAMBDA { return hn::Max(a, b); }));
    const float sum = sum_over(n, [&](auto chunk) TURNPIKE_LAMBDA {
      const Vec shifted = chunk.load(x) - largest;
      const Vec e = exp(shifted);
      chunk.store(is_log ? shifted : e, y);
      return e;
    });
    const Normalizer by = normalizer(is_log, hn::Set(kD, sum));
    for_each_chunk<float, 4>(
        n, [&](auto chunk, int) TURNPIKE_LAMBDA { chunk.store(by.apply(chunk.load(y)), y); });
  }
}

// Takes a few bundles of short rows through each pass together. Combining the lanes of a row is a
// chain of latencies, which they then share. A row has the same bits in any company.
template <int kBundle>
class ShortRows {
 public:
  static constexpr int kBundles = kBundle > 1 ? 4 : 1;
  static constexpr Index kMostRows = Index{kBundles} * kBundle;

  HWY_INLINE ShortRows(Index n, bool is_log)
      : is_log_(is_log), n_(n), whole_(n / kLanes * kLanes), tail_{whole_, n - whole_} {
    // The results of bundles that are not there are computed too, and not used.
    for (Index i = 0; i < kPartials; ++i) hn::Store(hn::Set(kD, 1), kD, partials_ + i * kLanes);
  }

  // `rows` is a multiple of kBundle.
  HWY_INLINE void run(const float* x, float* y, Index rows) {
    const auto larger = [](Vec a, Vec b) TURNPIKE_LAMBDA { return hn::Max(a, b); };
    const auto plus = [](Vec a, Vec b) TURNPIKE_LAMBDA { return a + b; };
    for (Index r = 0; r < rows; r += kBundle) start_combining(maxima(x + r * n_, r), r, larger);
    finish_combining(larger, [&](Vec largest, Index r)
                                 TURNPIKE_LAMBDA { hn::Store(largest, kD, per_row_ + r); });
    for (Index r = 0; r < rows; r += kBundle)
      start_combining(exponentiate(x + r * n_, y + r * n_, r), r, plus);
    finish_combining(plus, [&](Vec sum, Index r) TURNPIKE_LAMBDA {
      const Normalizer by = normalizer(is_log_, sum);
      hn::Store(by.factor, kD, per_row_ + r);
      hn::Store(by.offset, kD, offsets_ + r);
    });

    const auto normalized = [&](const float* from, Index r) TURNPIKE_LAMBDA {
      return Normalizer{hn::Set(kD, per_row_[r]), hn::Set(kD, offsets_[r])}.apply(
          hn::LoadU(kD, from));
    };
    // A load that follows a partial store closely waits for it, so the tails come last.
    for (Index i = 0; i < whole_; i += kLanes) {
      for (Index r = 0; r < rows; ++r)
        hn::StoreU(normalized(y + r * n_ + i, r), kD, y + r * n_ + i);
    }
    for (Index r = 0; whole_ < n_ && r < rows; ++r)
      tail_.store(normalized(tails_ + r * kLanes, r), y + r * n_);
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

  // Calls finish(the results of some rows, the first of them).
  template <typename Combine, typename Finish>
  HWY_INLINE void finish_combining(const Combine& combine, const Finish& finish) {
    auto all = bundle_of<kPartials>(
        [&](int i) TURNPIKE_LAMBDA { return hn::Load(kD, partials_ + i * kLanes); });
    combine_neighbours<kLanes / kFirstGroup, kPartials>(all.v, combine);
    unrolled<ceil_div(kMostRows, kLanes)>([&](int i)
                                              TURNPIKE_LAMBDA { finish(all.v[i], i * kLanes); });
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
    const bool is_log = is_log_;
    float* const tails = tails_ + first * kLanes;
    auto sums = bundle_of<kBundle>([](int) TURNPIKE_LAMBDA { return hn::Zero(kD); });
    for (Index i = 0; i < n_; i += kLanes) {
      const float* from = i < whole_ ? x + i : tails;
      float* to = i < whole_ ? y + i : tails;
      const Index stride = i < whole_ ? n_ : kLanes;
      const auto keep = [&](const Bundle<kBundle>& b) TURNPIKE_LAMBDA {
        unrolled<kBundle>([&](int r) TURNPIKE_LAMBDA { hn::StoreU(b.v[r], kD, to + r * stride); });
      };
      const auto shifted = bundle_of<kBundle>([&](int r) TURNPIKE_LAMBDA {
        return hn::LoadU(kD, from + r * stride) - hn::Set(kD, per_row_[first + r]);
      });
      if (is_log) keep(shifted);
      const Bundle<kBundle> e = exp(shifted);
      if (!is_log) keep(e);
      sums = sums + e;
    }
    return sums;
  }

  // Partial vectors are slow to load and store, so between the passes they wait here. The lanes
  // past the end hold -inf, whose exponential adds nothing.
  HWY_ALIGN float tails_[kMostRows * kLanes];
  HWY_ALIGN float partials_[kPartials * kLanes];
  HWY_ALIGN float per_row_[round_up(kMostRows, kLanes)];  // its maximum, and then its factor
  HWY_ALIGN float offsets_[round_up(kMostRows, kLanes)];
  const bool is_log_;
  const Index n_;
  const Index whole_;
  const Chunk<float, false> tail_;
};

template <int kBundle>
HWY_NOINLINE void softmax_in_bundles(const float* x, float* y, Index n, Index rows, bool is_log) {
  ShortRows<kBundle> together(n, is_log);
  for (Index row = 0; row < rows; row += together.kMostRows)
    together.run(x + row * n, y + row * n, std::min(together.kMostRows, rows - row));
}

void softmax_short_rows(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const Index n = shape.size;
  const Index bundled = args.outer / Tuning::kBundle * Tuning::kBundle;
  if (bundled > 0) softmax_in_bundles<Tuning::kBundle>(args.x, args.y, n, bundled, shape.log);
  if (bundled < args.outer)
    softmax_in_bundles<1>(args.x + bundled * n, args.y + bundled * n, n, args.outer - bundled,
                          shape.log);
}

// With an inner axis, each lane has a softmax of its own.
void softmax_columns(const SoftmaxShape& shape, const SoftmaxShape::Args& args) {
  const bool is_log = shape.log;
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
          const Vec shifted = chunk.load(x + i) - largest;
          const Vec e = exp(shifted);
          chunk.store(is_log ? shifted : e, y + i);
          chain += e;
        }
        if (i < end) chain = carry(total, chain);
      }
      const Normalizer by = normalizer(is_log, total + chain);
      for (Index i = 0; i < end; i += inner) chunk.store(by.apply(chunk.load(y + i)), y + i);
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
