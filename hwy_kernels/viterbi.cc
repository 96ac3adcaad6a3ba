// CRF decoding. The forward pass keeps scores only; the way back finds each origin again, which
// costs one row per step in place of a comparison and a select on every transition.
//
// Scores grow with the length, and a float32 would soon be too coarse to tell two paths apart. So
// each step subtracts the best score of the step before, and a float64 adds those offsets up.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/viterbi.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The lowest i with the largest a[i] + b[i], or with the first NaN, and that sum.
HWY_INLINE std::pair<Index, float> best_sum(const float* a, const float* b, Index n) {
  const auto sum = [&](auto chunk)
                       TURNPIKE_LAMBDA { return chunk.load(a) + hn::Load(kD, b + chunk.offset); };
  const Vec largest = maximum_over(n, sum);
  Index first = -1;
  for_each_chunk<float>(n, [&](auto chunk, int) TURNPIKE_LAMBDA {
    if (first >= 0) return;
    const Index lane = hn::FindFirstTrue(kD, hn::Not(is_above(largest, sum(chunk))));
    if (lane >= 0) first = chunk.offset + lane;
  });
  return {std::clamp<Index>(first, 0, n - 1), hn::GetLane(largest)};
}

void viterbi(const ViterbiShape& shape, const ViterbiShape::Args& args) {
  const Index n = shape.tags;
  const Index pitch = shape.pitch();
  const float* start = args.weights;
  const float* end = start + pitch;
  const float* by_origin = end + pitch;
  const float* by_destination = by_origin + n * pitch;

  Vec leaders = hn::Set(kD, -kInfinity);  // of the step that was stored last, lane by lane
  const auto store = [&](auto chunk, Vec reached, Index step) TURNPIKE_LAMBDA {
    const Vec scores = reached + chunk.load(args.emissions + step * n);
    chunk.store(scores, args.best + step * n);
    leaders = hn::Max(leaders, chunk.fill(scores, -kInfinity));
  };
  for_each_chunk<float>(
      n, [&](auto chunk, int) TURNPIKE_LAMBDA { store(chunk, chunk.load(start), 0); });
  double offsets = 0;
  for (Index step = 1; step < args.steps; ++step) {
    const float* before = args.best + (step - 1) * n;
    Vec offset = hn::MaxOfLanes(kD, leaders);
    // Infinities and NaN stay in the scores.
    offset = hn::IfThenElseZero(less(absolute(offset), constant(offset, kInfinity)), offset);
    offsets += hn::GetLane(offset);
    leaders = hn::Set(kD, -kInfinity);
    for_each_chunk<float>(n, [&](auto chunk, int) TURNPIKE_LAMBDA {
      const auto via = [&](Index origin) TURNPIKE_LAMBDA {
        return hn::Set(kD, before[origin]) +
               hn::Load(kD, by_origin + origin * pitch + chunk.offset);
      };
      Vec chains[4];
      unrolled<4>([&](int u) TURNPIKE_LAMBDA { chains[u] = via(std::min<Index>(u, n - 1)); });
      Index origin = 4;
      for (; origin + 4 <= n; origin += 4)
        unrolled<4>([&](int u)
                        TURNPIKE_LAMBDA { chains[u] = maximum(chains[u], via(origin + u)); });
      for (; origin < n; ++origin) chains[0] = maximum(chains[0], via(origin));
      const Vec largest = maximum(maximum(chains[0], chains[1]), maximum(chains[2], chains[3]));
      store(chunk, largest - offset, step);
    });
  }

  const float* onward = end;
  for (Index step = args.steps - 1; step >= 0; --step) {
    const auto [tag, score] = best_sum(args.best + step * n, onward, n);
    if (onward == end) *args.score = static_cast<float>(offsets + score);
    args.path[step] = tag;
    onward = by_destination + tag * pitch;
  }
}

KernelFn<ViterbiShape> choose_viterbi(const ViterbiShape& /*shape*/) { return viterbi; }

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const ViterbiShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_viterbi)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
