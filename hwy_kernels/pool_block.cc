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

template <Access kAccess>
struct Loader {
  Index count;
  hn::Vec<DInt> offsets;  // scattered: lanes past the count repeat the last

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

// The stores that are not one instruction.
HWY_NOINLINE void store_slowly(const PoolOp& op, const Block& block, const float* values,
                               const std::int32_t* codes, Index offset, Index count) {
  const Index step = block.lanes.target;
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

  [[nodiscard]] HWY_INLINE Position plus(const Position& other) const {
    return {source + other.source, target + other.target, code + other.code};
  }
};

// A loop whose last step may be short. A target that is reached twice gets the same value twice.
struct Walk {
  Index steps;
  Index items;  // the last position, in items
  Index items_per_step;
  TargetLoop loop;

  Walk(const TargetLoop& targets, Index width)
      : steps(ceil_div(targets.count, width)),
        items(targets.count - width),
        items_per_step(width),
        loop(targets) {}
  [[nodiscard]] HWY_INLINE Position at(Index step) const {
    const Index item = std::min(step * items_per_step, items);
    return {item * loop.source, item * loop.target, item * loop.code};
  }
};

template <Reducer kReducer, Access kAccess>
class TileReducer {
 public:
  HWY_INLINE TileReducer(const PoolOp& op, const Block& block, Index count)
      : op_(op),
        block_(block),
        count_(count),
        is_simple_store_(!kWritesCodes && block.lanes.target == 1) {
    const auto lane = hn::Min(hn::Iota(kDInt, 0), as_ints(int_constant(count - 1)));
    load_ = {count, hn::Mul(lane, as_ints(int_constant(block.lanes.source)))};
    lane_codes_ = hn::BitCast(kD, hn::Mul(lane, as_ints(int_constant(block.lanes.code))));
  }

  HWY_INLINE void reduce(const Position (&at)[kTile]) const {
    Vec value[kTile];
    Vec code[kTile];
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
      value[u] = kIsMax ? load_(block_.source + at[u].source) : hn::Zero(kD);
      code[u] = code_of(at[u], 0, 0);
    });
    const auto& [a, b, c] = block_.taps;
    Index first = kIsMax ? 1 : 0;  // a maximum starts from its first tap
    for (Index i = 0; i < a.count; ++i) {
      for (Index j = 0; j < b.count; ++j, first = 0) {
        const float row_weight = kReducer == Reducer::spread
                                     ? a.weights[i * a.weight_step] * b.weights[j * b.weight_step]
                                     : 0;
        for (Index k = first; k < c.count; ++k) {
          const Index offset = i * a.stride + j * b.stride + k * c.stride;
          const Index tap_code = i * a.code_step + j * b.code_step + k * c.code_step;
          const float weight =
              kReducer == Reducer::spread ? row_weight * c.weights[k * c.weight_step] : 0;
          unrolled<kTile>([&](int u) TURNPIKE_LAMBDA {
            take(at[u], offset, tap_code, weight, value[u], code[u]);
          });
        }
      }
    }
    unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { store(at[u], value[u], code[u]); });
  }

 private:
  static constexpr bool kWritesCodes =
      kReducer == Reducer::argmax || kReducer == Reducer::merge_argmax;
  static constexpr bool kIsMax = kReducer == Reducer::max || kWritesCodes;

  [[nodiscard]] HWY_INLINE Vec code_of(const Position& at, Index offset, Index tap_code) const {
    // The codes of route are places in a window, the same for all targets of a block.
    if constexpr (kReducer == Reducer::route) return int_constant(block_.code + tap_code);
    if constexpr (!kWritesCodes) return hn::Zero(kD);
    const Vec own = add_int(int_constant(at.code + tap_code), lane_codes_);
    return kReducer == Reducer::argmax
               ? own
               : add_int(own, load_codes(load_, block_.source_codes, 4, at.source + offset));
  }

  HWY_INLINE void take(const Position& at, Index offset, Index tap_code, float weight, Vec& value,
                       Vec& code) const {
    const Vec x = load_(block_.source + offset + at.source);
    const Vec x_code = code_of(at, offset, tap_code);
    if constexpr (kReducer == Reducer::max) value = maximum(value, x);
    if constexpr (kReducer == Reducer::sum) value += x;
    if constexpr (kReducer == Reducer::power_sum) value += abs_power(x, op_.power);
    if constexpr (kReducer == Reducer::spread) value = mul_add(x, constant(x, weight), value);
    if constexpr (kReducer == Reducer::route) {
      const Vec named = load_codes(load_, block_.source_codes, op_.index_bytes, at.source + offset);
      value = select(equal_int(named, x_code), value + x, value);
    }
    if constexpr (kWritesCodes) {
      const Mask wins =
          kReducer == Reducer::argmax ? is_above(x, value) : is_preferred(x, x_code, value, code);
      value = select(wins, x, value);
      code = select(wins, x_code, code);
    }
  }

  HWY_INLINE void store(const Position& at, Vec value, Vec code) const {
    if constexpr (kReducer == Reducer::sum || kReducer == Reducer::spread) {
      value *= block_.lane_weights != nullptr
                   ? load_first(kD, block_.lane_weights + at.code, count_)
                   : constant(value, block_.weight);
    }
    if constexpr (kReducer == Reducer::power_sum) value = root_of(value, op_.root);
    if (is_simple_store_ && count_ == kLanes)
      return hn::StoreU(value, kD, block_.target + at.target);
    if (is_simple_store_ && HWY_TARGET == HWY_AVX3)
      return store_first(value, kD, block_.target + at.target, count_);
    HWY_ALIGN float values[kLanes];
    HWY_ALIGN std::int32_t codes[kLanes];
    hn::Store(value, kD, values);
    if constexpr (kWritesCodes) hn::Store(as_ints(code), kDInt, codes);
    store_slowly(op_, block_, values, kWritesCodes ? codes : nullptr, at.target, count_);
  }

  // Copies, which the stores cannot alias.
  const PoolOp op_;
  const Block block_;
  Index count_;
  bool is_simple_store_;
  Loader<kAccess> load_;
  Vec lane_codes_;
};

template <Reducer kReducer, Access kAccess>
HWY_NOINLINE void reduce_with(const PoolOp& op, const Block& block, Index count) {
  Walk outer(block.outer, 1);
  Walk middle(block.inner, 1);
  Walk tiled(block.lanes, count);
  // Tiles lie along the dimension that wastes least in its last tile; of equals, the innermost.
  const auto is_fuller = [](const Walk& a, const Walk& b) {
    return a.steps * round_up(b.steps, kTile) * 7 > b.steps * round_up(a.steps, kTile) * 8;
  };
  if (is_fuller(middle, tiled)) std::swap(middle, tiled);
  if (is_fuller(outer, tiled)) std::swap(outer, tiled);

  const TileReducer<kReducer, kAccess> reducer(op, block, count);
  for (Index step = 0; step < outer.steps; ++step) {
    const Position start =
        outer.at(step).plus({block.source_offset, block.target_offset, block.code});
    for (Index row = 0; row < middle.steps; ++row) {
      const Position base = start.plus(middle.at(row));
      for (Index first = 0; first < tiled.steps; first += kTile) {
        Position at[kTile];
        unrolled<kTile>([&](int u) TURNPIKE_LAMBDA { at[u] = base.plus(tiled.at(first + u)); });
        reducer.reduce(at);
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
