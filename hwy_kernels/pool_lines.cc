// Pooling along a single axis, where neighbouring targets share their work: adaptive windows, and
// running maxima.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool_lines.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// (start + i * advance) / period in lane i, rounded down. The quotient is small, so float32 is off
// by 1 at most, which the remainder shows even though the products wrap around.
HWY_INLINE Ints lane_quotients(Index start, const Window& w) {
  const Vec dividend = mul_add(hn::Iota(kD, 0), hn::Set(kD, static_cast<float>(w.advance())),
                               hn::Set(kD, static_cast<float>(start)));
  const Ints guess =
      hn::ConvertTo(kDInt, dividend * hn::Set(kD, 1 / static_cast<float>(w.period())));
  const Ints rest = ints(start) + lane_numbers() * ints(w.advance()) - guess * ints(w.period());
  return guess + hn::VecFromMask(kDInt, hn::Lt(rest, ints(0))) -
         hn::VecFromMask(kDInt, hn::Gt(rest, ints(w.period() - 1)));
}

// A target has `least` taps, or one more. Both are reduced from every source of a vector on, and
// then each target picks its lane of one of the two.
template <Reducer kReducer, bool kSpreads = false>
void pool_line(const PoolLineShape& shape, const PoolLineShape::Args& args) {
  const Window w = shape.window;
  const PoolTensors io = args.tensors;
  const Loop rows = args.rows;
  const Index least = ceil_div(w.advance(), w.period());
  const Index each = targets_per_vector(w, kLanes);
  // The first target starts start / period past `source`.
  Index source = args.targets.begin * w.advance() / w.period();
  Index start = args.targets.begin * w.advance() % w.period();
  const Index whole_step = each * w.advance() / w.period();
  const Index part_step = each * w.advance() % w.period();
  for (Index target = args.targets.begin; target < args.targets.end; target += each) {
    const Ints first = lane_quotients(start, w);
    const Ints taps = lane_quotients(start + w.advance() + w.period() - 1, w) - first;
    const Mask is_longer = hn::RebindMask(kD, hn::Gt(taps, ints(least)));
    const Ints gained = w.codes_are_positions ? first + ints(source) : ints(0);
    // The lanes past `each` are written again by the next round.
    const Index count = std::min(kLanes, args.targets.end - target);
    Position at = args.first.plus({source, target, 0});
    for (Index row = 0; row < rows.count; ++row, at = at.plus(rows.step)) {
      const auto tap = [&](Index k) TURNPIKE_LAMBDA {
        const Vec value = hn::LoadU(kD, io.source + at.source + k);
        PoolTap<Vec> result = {value, int_constant(k), value, value};
        if (kSpreads) result.value *= hn::LoadU(kD, args.weights + source + k);
        if (reads_codes(kReducer))
          result.source_code =
              hn::LoadU(kD, static_cast<const float*>(io.source_codes) + at.source + k);
        return result;
      };
      Running shorter = {tap(0).value, tap(0).source_code};
      for (Index k = 1; k < least; ++k) take(kReducer, 1, shorter.value, shorter.code, tap(k));
      Running longer = shorter;
      take(kReducer, 1, longer.value, longer.code, tap(least));
      Vec value = select(is_longer, permute(longer.value, first), permute(shorter.value, first));
      if (kReducer == Reducer::sum && !kSpreads) value = divide(value, hn::ConvertTo(kD, taps));
      store_first(value, kD, io.target + at.target, count);
      if (!writes_codes(kReducer)) continue;
      const Vec code = select(is_longer, permute(longer.code, first), permute(shorter.code, first));
      store_codes(as_ints(code) + gained, io.target_codes, shape.op.index_bytes, at.target, count);
    }
    const Index carried = start + part_step >= w.period() ? 1 : 0;
    source += whole_step + carried;
    start += part_step - carried * w.period();
  }
}

KernelFn<PoolLineShape> choose_line([[maybe_unused]] Reducer reducer) {
  using enum Reducer;
  if constexpr (kLanes == 1) {
    return nullptr;
  } else {
    if (is_sum(reducer)) return reducer == spread ? pool_line<sum, true> : pool_line<sum>;
    return reducer == max ? pool_line<max> : pool_line<merge_argmax>;
  }
}

inline constexpr int kRunningTile = Tuning::Pooling::kHighwayTile;
#define EACH(...) unrolled<kRunningTile>([&](int u) TURNPIKE_LAMBDA { __VA_ARGS__; })

// Some targets that have a source in common, for the vectors of one tile. In place of the padding
// it takes the source at the border, which any window that reaches the padding has anyway. The
// earlier source always comes first in a comparison, so that the choice between 0 and -0 does not
// depend on where the targets are cut.
HWY_INLINE void run_both_ways(const Window& w, const PoolRunningShape::Args& args,
                              const Position* tile, Span targets) {
  const Position step = args.step;
  const Index before = w.pad_before;
  const Index last_source = w.in - 1;
  Vec running[kRunningTile];
  const auto source = [&](int u, Index position) TURNPIKE_LAMBDA {
    const Index at = std::clamp<Index>(position - before, 0, last_source) * step.source;
    return hn::LoadU(kD, args.source + (tile[u].source + at));
  };
  const auto target = [&](int u, Index t) {
    return args.target + (tile[u].target + t * step.target);
  };

  EACH(running[u] = hn::Set(kD, -kInfinity));
  for (Index t = targets.end; t-- > targets.begin;) {
    EACH(running[u] = maximum(source(u, t), running[u]));
    EACH(hn::StoreU(running[u], kD, target(u, t)));
  }
  EACH(running[u] = hn::Set(kD, -kInfinity));
  for (Index position = targets.end; position < targets.end + w.kernel - 1; ++position) {
    EACH(running[u] = maximum(running[u], source(u, position)));
    const Index t = position - (w.kernel - 1);
    if (t < targets.begin) continue;
    Vec both[kRunningTile];
    EACH(both[u] = maximum(hn::LoadU(kD, target(u, t)), running[u]));
    EACH(hn::StoreU(both[u], kD, target(u, t)));
  }
}

// The last vector of a line may overlap the one before, and the last tile may repeat a vector.
void pool_running(const PoolRunningShape& shape, const PoolRunningShape::Args& given) {
  const PoolRunningShape::Args args = given;
  const Window w = shape.window;
  Position tile[kRunningTile];
  int filled = 0;
  for (Index line = 0; line < args.lines.count; ++line) {
    for (Index i = 0; i < args.width; i += kLanes) {
      const Position at = args.first.plus(args.lines.step, line);
      tile[filled++] = at.plus({1, 1, 0}, std::min(i, args.width - kLanes));
      if (filled < kRunningTile && (i + kLanes < args.width || line + 1 < args.lines.count))
        continue;
      std::fill(tile + filled, tile + kRunningTile, tile[filled - 1]);
      filled = 0;
      for (Index first = args.targets.begin; first < args.targets.end; first += w.kernel)
        run_both_ways(w, args, tile, {first, std::min(first + w.kernel, args.targets.end)});
    }
  }
}

#undef EACH

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const PoolLineShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_line)(shape.op.reducer));
}
AnyKernelFn find(const PoolRunningShape& /*shape*/, Isa isa) {
  return erase<PoolRunningShape>(TURNPIKE_FOR_ISA(isa, pool_running));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
