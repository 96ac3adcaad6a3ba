// Reduces a block of pooling targets, four vectors at a time.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/pool_block.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/pool-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Four chains hide the latency of a max or an add, and share the cost of the tap loops.
inline constexpr int kTile = 4;

// How a vector's sources lie in memory.
enum class Access { whole, part, every_other, scattered };

// Each lane's number times the step. Lanes past the count repeat the last.
HWY_INLINE hn::Vec<DInt> by_lane(Index count, Index step) {
  return hn::Mul(hn::Min(hn::Iota(kDInt, 0), as_ints(int_constant(count - 1))),
                 as_ints(int_constant(step)));
}

template <Access kAccess>
struct Loader {
  Index count;
  hn::Vec<DInt> offsets;  // for a gather

  HWY_INLINE Vec operator()(const float* from) const {
    if constexpr (kAccess == Access::whole) return hn::LoadU(kD, from);
    if constexpr (kAccess == Access::part) return load_first(kD, from, count);
    if constexpr (kAccess == Access::scattered) return hn::GatherIndex(kD, from, offsets);
#if HWY_TARGET != HWY_SCALAR
    return hn::ConcatEven(kD, hn::LoadU(kD, from + kLanes), hn::LoadU(kD, from));
#else
    return hn::LoadU(kD, from);
#endif
  }
};

// Codes of 4 bytes lie like values. Those of 1 byte are read only with a lane step of 1.
template <Access kAccess>
HWY_INLINE Vec load_codes(const Loader<kAccess>& load, const void* codes, Index bytes,
                          Index offset) {
  if (bytes == 4) return load(static_cast<const float*>(codes) + offset);
  const hn::Rebind<std::uint8_t, D> d8;
  const std::uint8_t* from = static_cast<const std::uint8_t*>(codes) + offset;
  return hn::BitCast(
      kD, hn::PromoteTo(kDInt, kAccess == Access::whole ? hn::LoadU(d8, from)
                                                        : load_first(d8, from, load.count)));
}

template <typename To, typename From>
HWY_INLINE void store_lanes(const From* lanes, To* to, Index step, Index count) {
  if (step == 1 && count == kLanes) {
    for (Index i = 0; i < kLanes; ++i) to[i] = static_cast<To>(lanes[i]);
  } else {
    for (Index i = 0; i < count; ++i) to[i * step] = static_cast<To>(lanes[i]);
  }
}

// The stores that are not one instruction, and the roots before them.
HWY_NOINLINE void store_slowly(const PoolOp& op, const Block& block, float* values,
                               const std::int32_t* codes, Index offset, Index count) {
  const Index step = block.lanes.target;
  if (op.reducer == Reducer::power_sum)
    hn::Store(root_of(hn::Load(kD, values), op.root), kD, values);
  if (step == 1) {
    store_first(hn::Load(kD, values), kD, block.target + offset, count);
  } else {
    store_lanes(values, block.target + offset, step, count);
  }
  if (!op.writes_codes()) return;
  if (op.index_bytes == 1)
    store_lanes(codes, static_cast<std::uint8_t*>(block.target_codes) + offset, step, count);
  if (op.index_bytes == 4)
    store_lanes(codes, static_cast<std::int32_t*>(block.target_codes) + offset, step, count);
  if (op.index_bytes == 8)
    store_lanes(codes, static_cast<std::int64_t*>(block.target_codes) + offset, step, count);
}

struct Position {
  Index source = 0;
  Index target = 0;
  Index code = 0;

  [[nodiscard]] HWY_INLINE Position plus(const TargetLoop& loop, Index items) const {
    return {source + items * loop.source, target + items * loop.target, code + items * loop.code};
  }
};

// Steps of `width` items, of which the last may be short. A target that is reached twice gets the
// same value twice.
struct Walk {
  HWY_INLINE Walk(const TargetLoop& targets, Index items)
      : loop(targets),
        width(items),
        steps(items == kLanes ? ceil_div(targets.count, kLanes) : targets.count / items) {}
  [[nodiscard]] HWY_INLINE Index item(Index step) const {
    return std::min(step * width, loop.count - width);
  }

  TargetLoop loop;
  Index width;
  Index steps;
};

struct Tap {
  Index offset;
  Index code;
  float weight;
};

// Short windows are listed once for a block, since three nested loops would cost more than they do.
inline constexpr Index kMostListedTaps = 32;

template <Reducer kReducer, Access kAccess>
class TileReducer {
 public:
  HWY_INLINE TileReducer(const PoolOp& op, const Block& block, Index count, const Walk& tiled,
                         Tap* list)
      : op_(op),
        block_(block),
        source_(block.source),
        source_codes_(block.source_codes),
        target_(block.target),
        code_bytes_(op.index_bytes),
        count_(count),
        list_(list),
        is_simple_store_(!kWritesCodes && block.lanes.target == 1),
        load_{count, by_lane(count, block.lanes.source)},
        lane_codes_(hn::BitCast(kD, by_lane(count, block.lanes.code))) {
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      apart_[u] = Position().plus(tiled.loop, u == 0 ? 0 : tiled.item(u));
    });
    if (block.taps[0].count * block.taps[1].count * block.taps[2].count <= kMostListedTaps)
      for_each_tap([&](const Tap& tap) TURNPIKE_LAMBDA { list_[listed_++] = tap; });
  }

  HWY_INLINE void reduce(const Position& at) const {
    Vec value[kTile];
    Vec code[kTile];
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      value[u] = kIsMax ? load_(source_ + at.source + apart_[u].source) : hn::Zero(kD);
      code[u] = code_of(at.source + apart_[u].source, at.code, u);
    });
    const auto take_tap = [&](const Tap& tap, Index code_bytes) TURNPIKE_LAMBDA {
      unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
        take(at.source + tap.offset, at.code + tap.code, tap.weight, code_bytes, u, value[u],
             code[u]);
      });
    };
    if (listed_ == 0) [[unlikely]] {
      HWY_ALIGN float totals[kTile][kLanes] = {};
      Index taken = 0;
      for_each_tap([&](const Tap& tap) TURNPIKE_LAMBDA {
        take_tap(tap, code_bytes_);
        if (kIsMax || ++taken % kLongestPoolChain != 0) return;
        unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { value[u] = carry_into(totals[u], value[u]); });
      });
      if (!kIsMax)
        unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { value[u] += hn::Load(kD, totals[u]); });
    } else if (kReducer == Reducer::route && code_bytes_ == 1) {
      for (Index k = 0; k < listed_; ++k) take_tap(list_[k], 1);
    } else {
      // A maximum has started from its first tap.
      for (Index k = kIsMax ? 1 : 0; k < listed_; ++k) take_tap(list_[k], 4);
    }
    store(at, value, code);
  }

 private:
  static constexpr bool kWritesCodes =
      kReducer == Reducer::argmax || kReducer == Reducer::merge_argmax;
  static constexpr bool kIsMax =
      kReducer == Reducer::max || kReducer == Reducer::max_of_numbers || kWritesCodes;

  template <typename Body>
  HWY_INLINE void for_each_tap(const Body& body) const {
    const auto& [a, b, c] = block_.taps;
    for (Index i = 0; i < a.count; ++i) {
      for (Index j = 0; j < b.count; ++j) {
        for (Index k = 0; k < c.count; ++k) {
          body(Tap{i * a.stride + j * b.stride + k * c.stride,
                   i * a.code_step + j * b.code_step + k * c.code_step,
                   kReducer == Reducer::spread
                       ? a.weights[i * a.weight_step] * b.weights[j * b.weight_step] *
                             c.weights[k * c.weight_step]
                       : 0});
        }
      }
    }
  }

  [[nodiscard]] HWY_INLINE Vec code_of(Index offset, Index tap_code, int u) const {
    // The codes of route are places in a window, the same for all targets of a block.
    if constexpr (kReducer == Reducer::route) return int_constant(tap_code);
    if constexpr (!kWritesCodes) return hn::Zero(kD);
    const Vec own = add_int(int_constant(tap_code + apart_[u].code), lane_codes_);
    return kReducer == Reducer::argmax ? own
                                       : add_int(own, load_codes(load_, source_codes_, 4, offset));
  }

  HWY_INLINE void take(Index offset, Index tap_code, float weight, Index code_bytes, int u,
                       Vec& value, Vec& code) const {
    const Vec x = load_(source_ + offset + apart_[u].source);
    const Vec x_code = code_of(offset + apart_[u].source, tap_code, u);
    if constexpr (kReducer == Reducer::max) value = maximum(value, x);
    if constexpr (kReducer == Reducer::max_of_numbers) value = hn::Max(value, x);
    if constexpr (kReducer == Reducer::sum) value += x;
    if constexpr (kReducer == Reducer::power_sum) value += abs_power(x, op_.power);
    if constexpr (kReducer == Reducer::spread) value = mul_add(x, constant(x, weight), value);
    if constexpr (kReducer == Reducer::route) {
      const Vec named = load_codes(load_, source_codes_, code_bytes, offset + apart_[u].source);
      value = select(equal_int(named, x_code), value + x, value);
    }
    if constexpr (kWritesCodes) {
      const Mask wins =
          kReducer == Reducer::argmax ? is_above(x, value) : is_preferred(x, x_code, value, code);
      value = select(wins, x, value);
      code = select(wins, x_code, code);
    }
  }

  HWY_INLINE void store(const Position& at, Vec* value, const Vec* code) const {
    if constexpr (kReducer == Reducer::sum || kReducer == Reducer::spread) {
      const float* weights = block_.lane_weights;
      const auto weight = [&](int u) TURNPIKE_LAMBDA {
        return weights == nullptr ? hn::Set(kD, block_.weight)
                                  : hn::LoadU(kD, weights + at.code + apart_[u].code);
      };
      if (kReducer == Reducer::sum && block_.divides) [[unlikely]] {
        unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { value[u] = divide(value[u], weight(u)); });
      } else {
        unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { value[u] *= weight(u); });
      }
    }
    float* target = target_ + at.target;
    if (kReducer != Reducer::power_sum && is_simple_store_) {
      if (count_ == kLanes)
        return unrolled<kTile>(
            [&](int u) TURNPIKE_LAMBDA { hn::StoreU(value[u], kD, target + apart_[u].target); });
      if (HWY_TARGET == HWY_AVX3)
        return unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
          store_first(value[u], kD, target + apart_[u].target, count_);
        });
    }
    HWY_ALIGN float values[kTile][kLanes];
    HWY_ALIGN std::int32_t codes[kTile][kLanes];
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      hn::Store(value[u], kD, values[u]);
      if constexpr (kWritesCodes) hn::Store(as_ints(code[u]), kDInt, codes[u]);
    });
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      store_slowly(op_, block_, values[u], kWritesCodes ? codes[u] : nullptr,
                   at.target + apart_[u].target, count_);
    });
  }

  const PoolOp& op_;
  const Block& block_;
  // Copies, which the stores cannot alias.
  const float* source_;
  const void* source_codes_;
  float* target_;
  Index code_bytes_;
  Index count_;
  Tap* list_;
  Index listed_ = 0;
  bool is_simple_store_;
  Position apart_[kTile];  // each vector of a tile from the first
  Loader<kAccess> load_;
  Vec lane_codes_;
};

template <Reducer kReducer, Access kAccess>
HWY_NOINLINE void reduce_with(const PoolOp& op, const Block& block, Index count) {
  Walk outer(block.outer, 1);
  Walk middle(block.inner, 1);
  Walk tiled(block.lanes, count);
  // Tiles lie along the dimension that wastes least in its last tile; of equals, the innermost.
  const auto is_fuller = [](const Walk& a, const Walk& b) TURNPIKE_LAMBDA {
    return a.steps * round_up(b.steps, kTile) * 7 > b.steps * round_up(a.steps, kTile) * 8;
  };
  if (is_fuller(middle, tiled)) std::swap(middle, tiled);
  if (is_fuller(outer, tiled)) std::swap(outer, tiled);

  Tap list[kMostListedTaps];
  const TileReducer<kReducer, kAccess> reducer(op, block, count, tiled, list);
  const Index last_tile = tiled.item(tiled.steps) - tiled.item(kTile - 1);
  const Position origin = {block.source_offset, block.target_offset, block.code};
  for (Index step = 0; step < outer.steps; ++step) {
    const Position start = origin.plus(outer.loop, outer.item(step));
    for (Index row = 0; row < middle.steps; ++row) {
      const Position base = start.plus(middle.loop, middle.item(row));
      for (Index item = 0;; item = std::min(item + kTile * tiled.width, last_tile)) {
        reducer.reduce(base.plus(tiled.loop, item));
        if (item == last_tile) break;
      }
    }
  }
}

template <Reducer kReducer>
HWY_INLINE void reduce_as(const PoolOp& op, const Block& block) {
  const Index step = block.lanes.source;
  Index count = std::min(block.lanes.count, kLanes);
  if constexpr (kLanes > 1) {
    // A backward pass reads its sources in order.
    if constexpr (kReducer != Reducer::route && kReducer != Reducer::spread) {
      if (step == 2 && block.may_read_beyond)
        return reduce_with<kReducer, Access::every_other>(op, block, count);
      // A gather's offsets have 32 bits.
      if (step > std::numeric_limits<std::int32_t>::max() / kLanes) count = 1;
      if (step != 1 && count > 1) return reduce_with<kReducer, Access::scattered>(op, block, count);
    }
    if (count < kLanes && !block.may_read_beyond)
      return reduce_with<kReducer, Access::part>(op, block, count);
  }
  reduce_with<kReducer, Access::whole>(op, block, count);
}

void reduce_block(const PoolOp& op, const Block& block) {
  switch (op.reducer) {
    case Reducer::max: return reduce_as<Reducer::max>(op, block);
    case Reducer::max_of_numbers: return reduce_as<Reducer::max_of_numbers>(op, block);
    case Reducer::argmax: return reduce_as<Reducer::argmax>(op, block);
    case Reducer::merge_argmax: return reduce_as<Reducer::merge_argmax>(op, block);
    case Reducer::sum: return reduce_as<Reducer::sum>(op, block);
    case Reducer::power_sum: return reduce_as<Reducer::power_sum>(op, block);
    case Reducer::route: return reduce_as<Reducer::route>(op, block);
    case Reducer::spread: return reduce_as<Reducer::spread>(op, block);
  }
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
