// Reduces a block of pooling targets, a *tile* of a few vectors at a time. A vector lies along
// whatever fills it best: the channels, a line of targets, or the taps of one target.
#include <bit>

#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/reducers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

using Args = PoolBlockShape::Args;
inline constexpr int kTile = Tuning::Pooling::kHighwayTile;

// How the sources of a vector lie in memory. With `taps`, they all belong to one target.
enum class Access { single, part, whole, every_other, taps };

template <Access kAccess>
HWY_INLINE Vec load(const float* from, Index count) {
  if (kAccess == Access::single) return hn::Set(kD, *from);
  if (kAccess == Access::whole) return hn::LoadU(kD, from);
  if (kAccess != Access::every_other) return load_first(kD, from, count);
  // One blend leaves the halves interleaved. They are put in order once, before they are stored.
  return hn::OddEven(hn::LoadU(kD, from + kLanes - 1), hn::LoadU(kD, from));
}

template <Access kAccess>
HWY_INLINE Vec load_codes(const void* codes, Index bytes, Index offset, Index count) {
  if (kAccess == Access::single) return int_constant(index_at(codes, bytes, offset));
  if (bytes == 4) return load<kAccess>(static_cast<const float*>(codes) + offset, count);
  const hn::Rebind<std::uint8_t, D> d8;
  const std::uint8_t* from = static_cast<const std::uint8_t*>(codes) + offset;
  const auto narrow = kAccess == Access::whole ? hn::LoadU(d8, from) : load_first(d8, from, count);
  return hn::BitCast(kD, hn::PromoteTo(kDInt, narrow));
}

// x^(1 / root).
HWY_INLINE Vec root_of(Vec x, Index root) {
  if (root == 2) return square_root(x);
  // Sums are flushed, so x is not subnormal.
  const Vec result = exp(log_of_normal(x) * constant(x, 1 / static_cast<float>(root)));
  return select(both(less(constant(x, 0), x), less(x, constant(x, kInfinity))), result, x);
}

// A loop in steps of `items`. The last step may overlap the one before: a target that is reached
// twice gets the same value twice.
struct Walk {
  Position step;
  Index items;
  Index last;
};

// How a block is gone through. Lists of its short loops cost less than the loops would.
struct Course {
  HWY_INLINE Course(const PoolOp& pool_op, const Args& block) : op(pool_op), args(block) {}

  // Calls body(first tap, weight) for each row of taps. Codes count as for the first target.
  template <typename Body>
  HWY_INLINE void for_each_row(const Body& body) const {
    for (Index i = 0; i < taps[0].count; ++i) {
      const Position layer = Position{0, 0, args.first.code}.plus(taps[0].step, i);
      for (Index j = 0; j < taps[1].count; ++j)
        body(layer.plus(taps[1].step, j), taps[0].weight(i) * taps[1].weight(j));
    }
  }

  const PoolOp& op;
  const Args& args;
  std::array<Loop, 3> taps = args.taps;
  Loop lanes;            // the targets in a vector
  Index abreast = 1;     // the taps in a vector
  Index tap_count = -1;  // if they are listed
  Index vector_count = 1;
  std::int32_t lane_taps[kLanes];  // which of the taps abreast each lane has
  Position tap_list[kLongestPoolChain];
  float tap_weights[kLongestPoolChain];
  Position vectors[kTile * (Tuning::Pooling::kListedVectors + 1)];
  Walk walks[5];  // innermost first
};

template <typename To, typename From>
HWY_INLINE void store_lanes(const From* HWY_RESTRICT from, void* base, Index at, Loop lanes) {
  To* to = static_cast<To*>(base) + at;
  if (lanes.step.target == 1 && lanes.count == kLanes) {
    for (Index i = 0; i < kLanes; ++i) to[i] = static_cast<To>(from[i]);
  } else {
    for (Index i = 0; i < lanes.count; ++i) to[i * lanes.step.target] = static_cast<To>(from[i]);
  }
}

// The stores that are not one instruction, and the roots before them.
HWY_NOINLINE void store_slowly(const Course& c, Position at, float* values, std::int32_t* codes) {
  const PoolTensors& to = c.args.tensors;
  if (c.op.root != 1) hn::Store(root_of(hn::Load(kD, values), c.op.root), kD, values);
  store_lanes<float>(values, to.target, at.target, c.lanes);
  if (!writes_codes(c.op.reducer)) return;
  const Ints gained = ints(at.code) + lane_numbers() * ints(c.lanes.step.code);
  hn::Store(hn::Load(kDInt, codes) + gained, kDInt, codes);
  if (c.op.index_bytes == 1) store_lanes<std::uint8_t>(codes, to.target_codes, at.target, c.lanes);
  if (c.op.index_bytes == 4) store_lanes<std::int32_t>(codes, to.target_codes, at.target, c.lanes);
  if (c.op.index_bytes == 8) store_lanes<std::int64_t>(codes, to.target_codes, at.target, c.lanes);
}

// Does something for each vector u of a tile. Unrolling keeps the vectors in registers.
#define EACH(...) unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { __VA_ARGS__; })

template <Reducer kReducer, Access kAccess>
class Tile {
 public:
  HWY_INLINE Tile(const Course& c, const Position& origin, const Position* vectors) : c_(c) {
    EACH(at_[u] = origin.source + vectors[u].source, from_[u] = c.args.tensors.source + at_[u]);
    EACH(value_[u] = hn::Set(kD, identity_of(kReducer)));
    EACH(code_[u] = int_constant(kReducer == Reducer::argmax ? c.args.first.code : INT32_MAX));
    (kAlongTaps || c.tap_count < 0) ? take_all_taps() : take_listed_taps(c.lanes.count);
  }

  HWY_INLINE void store(const Position& origin, const Position* vectors) {
    if (kAccess == Access::every_other) {
      const Ints twice = lane_numbers() + lane_numbers();
      const Ints order = twice + hn::IfThenElseZero(hn::Gt(twice, ints(kLanes - 1)), ints(1));
      EACH(value_[u] = permute(value_[u], order), code_[u] = permute(code_[u], order));
    }
    if (kReducer == Reducer::sum)
      EACH(value_[u] = average_of(c_.op, value_[u], hn::Set(kD, c_.args.scale)));
    float* to[kTile];
    EACH(to[u] = c_.args.tensors.target + origin.target + vectors[u].target);
    const Index count = c_.lanes.count;
    const Index step = c_.lanes.step.target;
    if (!writes_codes(kReducer) && (kReducer != Reducer::power_sum || c_.op.root == 1)) {
      if (kAccess == Access::single || count == 1) return EACH(*to[u] = hn::GetLane(value_[u]));
      if (step == 1 && count == kLanes) [[likely]]
        return EACH(hn::StoreU(value_[u], kD, to[u]));
      if (step == 1) return EACH(store_first(value_[u], kD, to[u], count));
      if (kReducer >= Reducer::route && step == 2 && count == kLanes) return store_every_other(to);
    }
    HWY_ALIGN float values[kTile][kLanes];
    HWY_ALIGN std::int32_t codes[kTile][kLanes];
    EACH(hn::Store(value_[u], kD, values[u]), hn::Store(as_ints(code_[u]), kDInt, codes[u]));
    for (int u = 0; u < kTile; ++u) store_slowly(c_, origin.plus(vectors[u]), values[u], codes[u]);
  }

 private:
  static constexpr bool kAlongTaps = kAccess == Access::taps;

  HWY_INLINE void take_listed_taps(Index count) {
    // A maximum can start from its first tap.
    if (kReducer == Reducer::max) EACH(value_[u] = load<kAccess>(from_[u], count));
    for (Index k = kReducer == Reducer::max ? 1 : 0; k < c_.tap_count; ++k) {
      const Position& tap = c_.tap_list[k];
      take_vectors<kAccess>(tap.source, count, ints(tap.code), hn::Set(kD, c_.tap_weights[k]), 1);
    }
  }

  HWY_INLINE void take_all_taps() {
    const Loop& width = c_.taps[2];
    const Index channels = c_.lanes.count;
    const Index abreast = kAlongTaps ? c_.abreast : 1;
    const Ints lane_taps = kAlongTaps ? hn::LoadU(kDInt, c_.lane_taps) : ints(0);
    const Index last_whole = kAlongTaps ? width.count - 1 - c_.lane_taps[kLanes - 1] : -1;
    Vec total[kTile];
    EACH(total[u] = hn::Zero(kD));
    Index room = kLongestPoolChain;
    c_.for_each_row([&](const Position& row, float row_weight) TURNPIKE_LAMBDA {
      Index k = 0;
      const auto take_next = [&]<Access kHow>(Index count) TURNPIKE_LAMBDA {
        const Position tap = row.plus(width.step, k);
        Vec weight = hn::Set(kD, row_weight * (kAlongTaps ? 1 : width.weight(k)));
        if (kAlongTaps && kReducer == Reducer::spread)
          weight *= permute(hn::LoadU(kD, width.weights + k), lane_taps);
        const Ints code = ints(tap.code) + lane_taps * ints(width.step.code);
        take_vectors<kHow>(tap.source, count, code, weight, c_.op.index_bytes);
        if (!is_sum(kReducer) || --room != 0) return;
        EACH(value_[u] = carry(total[u], value_[u]));
        room = kLongestPoolChain;
      };
      // Lanes beyond the taps abreast may hold the row's next ones, since they are never merged.
      for (; k <= last_whole; k += abreast) take_next.template operator()<Access::whole>(kLanes);
      for (; k < width.count; k += abreast)
        take_next.template operator()<kAccess>(std::min(abreast, width.count - k) * channels);
    });
    if (is_sum(kReducer)) EACH(value_[u] += total[u]);
    for (Index half = abreast / 2; half > 0; half /= 2) {
      const Ints upper = lane_numbers() + ints(half * channels);
      EACH(take(merger_of(kReducer), 1, value_[u], code_[u],
                {permute(value_[u], upper), permute(code_[u], upper), hn::Zero(kD)}));
    }
  }

  template <Access kHow>
  HWY_INLINE void take_vectors(Index offset, Index count, Ints code, Vec weight, Index bytes) {
    const void* codes = c_.args.tensors.source_codes;
    if (kReducer != Reducer::route) bytes = 4;
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      PoolTap<Vec> tap = {load<kHow>(from_[u] + offset, count), hn::BitCast(kD, code), weight,
                          weight};
      if (reads_codes(kReducer))
        tap.source_code = load_codes<kHow>(codes, bytes, at_[u] + offset, count);
      const PoolTap<Vec> before = {value_[u], code_[u]};
      take(kReducer, c_.op.power, value_[u], code_[u], tap);
      // The end of a row of taps leaves lanes empty. Their zeros would change a maximum.
      if (kHow == Access::taps && !is_sum(kReducer))
        keep_if(hn::Not(hn::FirstN(kD, static_cast<size_t>(count))), value_[u], code_[u], before);
    });
  }

  // The floats between belong to other blocks. A load after a store to them would wait for it.
  HWY_INLINE void store_every_other(float* const* to) {
    const Ints low = hn::ShiftRight<1>(lane_numbers());
    Vec high[kTile];
    EACH(high[u] = hn::OddEven(permute(value_[u], low + ints(kLanes / 2)),
                               hn::LoadU(kD, to[u] + kLanes - 1)));
    EACH(value_[u] = hn::OddEven(hn::LoadU(kD, to[u]), permute(value_[u], low)));
    EACH(hn::StoreU(value_[u], kD, to[u]), hn::StoreU(high[u], kD, to[u] + kLanes - 1));
  }

  const Course& c_;
  Index at_[kTile];
  const float* from_[kTile];
  Vec value_[kTile];
  Vec code_[kTile];
};

// All the listed vectors, along the innermost walk.
template <Reducer kReducer, Access kAccess>
void reduce_tiles(const Course& c, const Position& from) {
  const Walk& w = c.walks[0];
  for (Index i = 0; i < w.last + w.items; i += w.items) {
    const Position origin = from.plus(w.step, std::min(i, w.last));
    for (Index v = 0; v < c.vector_count; v += kTile)
      Tile<kReducer, kAccess>(c, origin, c.vectors + v).store(origin, c.vectors + v);
  }
}

inline constexpr int kRun = Tuning::Pooling::run_vectors(kLanes);

// A sum over listed taps, along a line that has no gaps. The vectors of a tile then follow each
// other, so they need no list, and twice as many fit the general registers.
template <Reducer kReducer>
void sum_runs(const Course& c, const Position& from) {
  const PoolTensors io = c.args.tensors;
  const Walk w = c.walks[0];
  const Index length = c.lanes.count;
  for (Index i = 0; i <= w.last; ++i) {
    for (Index next = 0; next < length; next += kRun * kLanes) {
      const Position at =
          from.plus(w.step, i).plus({1, 1, 0}, std::min(next, length - kRun * kLanes));
      Vec sums[kRun];
      unrolled<kRun>([&](int u) TURNPIKE_LAMBDA { sums[u] = hn::Zero(kD); });
      for (Index k = 0; k < c.tap_count; ++k) {
        const Index source = at.source + c.tap_list[k].source;
        Vec code = int_constant(c.tap_list[k].code);
        const Vec weight = hn::Set(kD, c.tap_weights[k]);
        unrolled<kRun>([&](int u) TURNPIKE_LAMBDA {
          PoolTap<Vec> tap = {hn::LoadU(kD, io.source + source + u * kLanes), code, code, weight};
          if (reads_codes(kReducer))
            tap.source_code = load_codes<Access::whole>(io.source_codes, 1, source + u * kLanes, 0);
          take(kReducer, 1, sums[u], code, tap);
        });
      }
      const Vec scale = hn::Set(kD, c.args.scale);
      unrolled<kRun>([&](int u) TURNPIKE_LAMBDA {
        hn::StoreU(kReducer == Reducer::sum ? sums[u] * scale : sums[u], kD,
                   io.target + at.target + u * kLanes);
      });
    }
  }
}

using TileFn = void (*)(const Course&, const Position&);

void walk(const Course& c, Index depth, TileFn reduce, const Position& from) {
  if (depth <= 1) return reduce(c, from);
  const Walk& w = c.walks[depth - 1];
  for (Index i = 0; i < w.last + w.items; i += w.items)
    walk(c, depth - 1, reduce, from.plus(w.step, std::min(i, w.last)));
}

// Repeats the listed vectors along a loop until they fill whole tiles, and returns what is left.
HWY_INLINE Walk unfold(Course& c, const Loop& loop, Index items) {
  const Index count = c.vector_count;
  Index steps = items == 1 ? loop.count : ceil_div(loop.count, kLanes);
  if (count % kTile == 0 || count > Tuning::Pooling::kListedVectors) steps = 1;
  if (steps > kTile && steps * count > 2 * Tuning::Pooling::kListedVectors)
    steps = count % 2 == 0 ? kTile / 2 : kTile;
  for (Index s = 1; s < steps; ++s) {
    const Index item = std::min(s * items, loop.count - items);
    for (Index i = 0; i < count; ++i)
      c.vectors[c.vector_count++] = c.vectors[i].plus(loop.step, item);
  }
  return {loop.step, steps * items, std::max<Index>(0, loop.count - steps * items)};
}

// Makes one loop of `inner` and `outer`, if either runs once or they follow on from each other.
HWY_INLINE bool join(Loop& inner, Loop& outer) {
  if (inner.count == 1 && *inner.weights == 1) std::swap(inner, outer);
  if (outer.count == 1 && *outer.weights == 1) return true;
  const bool is_weighted = inner.weight_step != 0 || outer.weight_step != 0;
  if (is_weighted || outer.step != Position().plus(inner.step, inner.count)) return false;
  inner.count *= std::exchange(outer.count, 1);
  return true;
}

// How many taps of one target should share a vector: a power of two, which is simple to merge. The
// answer changes the order of a sum, so it must not depend on the number of images.
HWY_INLINE Index taps_abreast(const Course& c, Index channels) {
  const Loop& columns = c.args.targets[3];
  if (c.taps[2].step.source != channels || 2 * channels > kLanes) return 1;
  const Index abreast = kLanes >> std::bit_width(static_cast<std::uint64_t>(channels - 1));
  const Index spacing = columns.step.source == channels ? 1 : columns.step.source == 2 ? 2 : kLanes;
  const Index rivals = std::max<Index>(1, std::min(columns.count, abreast) / spacing);
  const auto rows = static_cast<double>(c.taps[0].count * c.taps[1].count);
  const auto taps = rows * static_cast<double>(c.taps[2].count);
  const double cost = Tuning::Pooling::cost_along_taps(rows, taps / static_cast<double>(abreast));
  return cost * static_cast<double>(rivals) < taps ? abreast : 1;
}

template <Reducer kReducer>
constexpr std::array<TileFn, 5> by_access() {
  using enum Access;
  // What cannot occur is not compiled.
  constexpr Access kSkipping = kReducer < Reducer::route ? every_other : whole;
  if constexpr (kLanes == 1)
    return {reduce_tiles<kReducer, single>};
  else
    return {reduce_tiles<kReducer, single>, reduce_tiles<kReducer, part>,
            reduce_tiles<kReducer, whole>, reduce_tiles<kReducer, kSkipping>,
            reduce_tiles<kReducer, taps>};
}

// Null for other work.
TileFn runs_for([[maybe_unused]] const PoolOp& op) {
  using enum Reducer;
  if constexpr (kLanes > 1) {
    if (op.reducer == route) return sum_runs<route>;
    if (op.reducer == spread) return sum_runs<spread>;
    if (op.reducer == sum && !op.divides) return sum_runs<sum>;
  }
  return nullptr;
}

void pool_block(const PoolBlockShape& shape, const Args& args) {
  using enum Reducer;
  static constexpr std::array kByReducer = {
      by_access<max>(),       by_access<argmax>(), by_access<merge_argmax>(), by_access<sum>(),
      by_access<power_sum>(), by_access<route>(),  by_access<spread>()};
  Course c(shape.op, args);
  if (join(c.taps[2], c.taps[1])) join(c.taps[2], c.taps[0]);
  c.abreast = taps_abreast(c, shape.channels);
  const Index taps = c.taps[0].count * c.taps[1].count * c.taps[2].count;
  if (c.abreast > 1) {
    const Vec per_lane = hn::Set(kD, 1 / static_cast<float>(shape.channels));
    hn::StoreU(hn::ConvertTo(kDInt, hn::Iota(kD, 0.5f) * per_lane), kDInt, c.lane_taps);
  } else if (taps <= kLongestPoolChain &&
             (shape.op.reducer != route || shape.op.index_bytes == 1)) {
    c.tap_count = 0;
    c.for_each_row([&](Position tap, float weight) TURNPIKE_LAMBDA {
      for (Index k = 0; k < c.taps[2].count; ++k, tap = tap.plus(c.taps[2].step)) {
        c.tap_weights[c.tap_count] = weight * c.taps[2].weight(k);
        c.tap_list[c.tap_count++] = tap;
      }
    });
  }

  // The channels take in the loops around them, for as long as vectors can load and store those.
  Loop line = {shape.channels, {1, 1, 0}};
  std::size_t loops = args.targets.size();
  for (; loops > 0 && c.abreast == 1; --loops) {
    Loop wider = line;
    Loop outer = args.targets[loops - 1];
    if (!join(wider, outer)) break;
    const bool is_full = wider.count >= kLanes;
    const bool can_skip = shape.op.reducer < route && (is_full || args.may_read_beyond);
    if (wider.step.source > (can_skip ? 2 : 1) || (wider.step.target > 1 && !is_full)) break;
    line = wider;
  }
  const Position origin = {args.first.source, args.first.target, 0};
  if (const TileFn runs = runs_for(shape.op); runs != nullptr && c.tap_count >= 0 &&
                                              line.count >= kRun * kLanes &&
                                              line.step == Position{1, 1, 0}) {
    c.lanes = line;
    c.walks[0] = {};
    for (std::size_t i = 0; i < loops; ++i)
      c.walks[i] = {args.targets[loops - 1 - i].step, 1, args.targets[loops - 1 - i].count - 1};
    return walk(c, static_cast<Index>(loops), runs, origin);
  }
  c.lanes = {std::min(line.count, kLanes), line.step};
  Access access = line.count >= kLanes || args.may_read_beyond ? Access::whole : Access::part;
  if (line.step.source == 2) access = Access::every_other;
  if (c.lanes.count == 1) access = Access::single;
  if (c.abreast > 1) access = Access::taps;

  c.vectors[0] = {};
  c.walks[0] = unfold(c, line, c.lanes.count);
  Index depth = c.walks[0].last > 0 ? 1 : 0;
  while (loops-- > 0) {
    if (args.targets[loops].count == 1) continue;
    c.walks[depth] = unfold(c, args.targets[loops], 1);
    if (c.walks[depth].last > 0) ++depth;
  }
  std::fill_n(c.vectors + c.vector_count, kTile - 1, c.vectors[c.vector_count - 1]);
  const TileFn reduce = kByReducer[static_cast<int>(shape.op.reducer)][static_cast<int>(access)];
  walk(c, depth, reduce, origin);
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const PoolBlockShape& /*shape*/, Isa isa) {
  return erase<PoolBlockShape>(TURNPIKE_FOR_ISA(isa, pool_block));
}
AnyKernelFn find(const PoolPlanesShape& /*shape*/, Isa /*isa*/) { return nullptr; }

}  // namespace turnpike::detail::hwy_kernels
#endif
