// Walks a product tile by tile. A panel is used for all rows before the next is touched.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/product.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// From one row of a tile's sums to the next. A single row may be longer.
constexpr Index sums_stride(bool by_positions) {
  return (by_positions ? Tuning::kMostPositionVectors : Tuning::kMostPanelVectors) * kLanes;
}

// The first chain writes the sums, and the others add to them. With several chains in one function,
// compilers spill the sums of a large tile.
template <Sides kSides, int kRows, int kPanelVectors, int kPanels>
HWY_NOINLINE Chain run_chain(const Tile& tile, Chain chain) {
  constexpr int kVectors = kPanelVectors * kPanels;
  Vec sum[kRows][kVectors];
  const Chain next = multiply_chain<kSides, kRows, kPanelVectors, kPanels>(tile, chain, sum);
  float* const sums = tile.sums;
  const Index stride = tile.sums_stride;
  const Index step = kSides.by_positions ? tile.sums_step : kLanes;
  const auto for_each_sum = [&](const auto& body) TURNPIKE_LAMBDA {
    unrolled<kRows * kVectors>([&](int i) TURNPIKE_LAMBDA {
      body(sum[i / kVectors][i % kVectors], sums + i / kVectors * stride + i % kVectors * step);
    });
  };
  if (chain.first_step != 0)
    for_each_sum([](Vec& v, float* at) TURNPIKE_LAMBDA { v += hn::LoadU(kD, at); });
  for_each_sum([](Vec& v, float* at) TURNPIKE_LAMBDA { hn::StoreU(v, kD, at); });
  return next;
}

using ChainFn = Chain (*)(const Tile& tile, Chain chain);

inline constexpr int kTableVectors = Tuning::kMostPositionVectors;
inline constexpr int kTableSize = (Tuning::kMostTileRows + 1) * kTableVectors;
using TileTable = std::array<ChainFn, kTableSize>;

// Entry [rows][vectors - 1]. Row 0 holds the tiles of one row and two panels.
template <Sides kSides, int kEntry>
constexpr ChainFn tile_entry() {
  constexpr int kRows = kEntry / kTableVectors;
  constexpr int kVectors = kEntry % kTableVectors + 1;
  constexpr int kMostVectors = kSides.depthwise                         ? kDepthwiseVectors
                               : kSides.by_positions && kRegisters > 16 ? kTableVectors
                                                                        : Tuning::kMostPanelVectors;
  if constexpr (kVectors > kMostVectors ||
                kRows > Tuning::tile_rows(kRegisters, kVectors, kSides.by_positions)) {
    return nullptr;
  } else if constexpr (kRows == 0 && !kSides.by_positions) {
    return run_chain<kSides, 1, kVectors, Tuning::single_row_panels(kLanes)>;
  } else {
    return run_chain<kSides, std::max(kRows, 1), kVectors, 1>;
  }
}

template <Sides kSides, int... kEntries>
constexpr TileTable tile_table(std::integer_sequence<int, kEntries...> /*entries*/) {
  return {tile_entry<kSides, kEntries>()...};
}

const TileTable& tiles_for(const ProductShape& shape) {
  constexpr auto kEntries = std::make_integer_sequence<int, kTableSize>();
  static constexpr TileTable kTables[] = {
      tile_table<Sides{WeightStorage::f32}>(kEntries),
      tile_table<Sides{WeightStorage::f16}>(kEntries),
      tile_table<Sides{WeightStorage::bf16}>(kEntries),
      tile_table<Sides{.by_positions = true}>(kEntries),
      tile_table<Sides{.depthwise = true}>(kEntries),
      tile_table<Sides{.by_positions = true, .depthwise = true}>(kEntries)};
  if (shape.is_depthwise()) return kTables[shape.by_positions() ? 5 : 4];
  return kTables[shape.by_positions() ? 3 : static_cast<int>(shape.matrix.storage)];
}

// The sums of several tiles wait in L1 for one call of the epilogue: those of many rows of a panel,
// or of many panels if there is a single row.
template <bool kByPositions>
class Walk {
 public:
  HWY_INLINE Walk(const ProductShape& shape, const ProductShape::Args& args)
      : shape_(shape),
        matrix_(shape.matrix),
        args_(args),
        tiles_(tiles_for(shape)),
        epilogue_(shape, args),
        tile_{shape,   nullptr, args.x_stride, nullptr, nullptr, nullptr,
              nullptr, 0,       nullptr,       kStride, kLanes} {
    if (shape.started_vectors != 0) tile_.start_stride = args.operands[kStart].stride;
  }

  HWY_INLINE void run() {
    const bool is_single = args_.end_row - args_.first_row == 1;
    for (Index left = args_.end_panel - args_.first_panel; left > 0;) {
      const Index count = is_single ? std::min(left, kCapacity) : 1;
      const Index first = next_of(args_.first_panel, args_.end_panel, left, count);
      left -= count;
      is_single ? run_single_row(first, count) : run_panel(first, left > 0);
    }
  }

 private:
  static constexpr Index kStride = sums_stride(kByPositions);
  static constexpr Index kCapacity = Tuning::kWaitingSumBytes / kFloatBytes / kStride;  // rows
  static_assert(kCapacity >= Tuning::kMostTileRows);

  // The first of the next `count` panels, in the order of this pass.
  [[nodiscard]] HWY_INLINE Index next_of(Index begin, Index end, Index left, Index count) const {
    return args_.backwards != 0 ? begin + left - count : end - left;
  }

  HWY_INLINE void run_single_row(Index first, Index count) {
    const Index width = matrix_.panel_vectors;
    for (Index left = count; left > 0;) {
      const bool takes_two =
          !kByPositions && Tuning::single_row_panels(kLanes) == 2 && left > 1 &&
          (next_of(first, first + count, left, 2) + 2) * width <= matrix_.vectors;
      const Index panel = next_of(first, first + count, left, takes_two ? 2 : 1);
      left -= takes_two ? 2 : 1;
      aim_at(panel);
      multiply(args_.first_row, takes_two ? 0 : 1, panel, sums_ + (panel - first) * width * kLanes);
    }
    finish(args_.first_row, 1, first, count);
  }

  HWY_INLINE void run_panel(Index panel, bool has_next) {
    const Index panel_bytes = matrix_.panel_bytes();
    const Index ahead = args_.backwards != 0 ? -panel_bytes : panel_bytes;
    const Index most_rows = shape_.tile_rows;
    aim_at(panel);
    // Successive tiles of a panel fetch successive parts of the next one.
    const char* next =
        has_next ? tile_.weights + ahead : static_cast<const char*>(args_.next_weights);
    Index fetched = next != nullptr ? 0 : panel_bytes;
    // Whole vectors that need no epilogue go straight to the result.
    const Operand& result = args_.operands[kResult];
    const Index block = shape_.layouts[kResult].block;
    const bool is_direct = shape_.stores_sums && (kByPositions || block == kLanes) &&
                           (shape_.last_lanes == kLanes || panel + 1 < matrix_.panels());
    tile_.sums_stride = is_direct ? result.stride : kStride;
    tile_.sums_step = is_direct ? block : kLanes;
    for (Index row = args_.first_row, waiting = 0; row < args_.end_row;) {
      const Index height = Tuning::next_tile_rows(args_.end_row - row, most_rows);
      tile_.prefetch = fetched < panel_bytes ? next + fetched : tile_.weights;
      fetched += matrix_.depth * kCacheLine;
      const void* const to =
          moved(result.data, row * result.stride + panel * shape_.panel_blocks * block);
      multiply(row, height, panel,
               is_direct ? static_cast<float*>(const_cast<void*>(to)) : sums_ + waiting * kStride);
      row += height;
      if (is_direct) continue;
      waiting += height;
      if (row < args_.end_row && waiting + most_rows <= kCapacity) continue;
      finish(row - waiting, waiting, panel, 1);
      waiting = 0;
    }
  }

  HWY_INLINE void aim_at(Index panel) {
    tile_.weights = static_cast<const char*>(args_.weights) + panel * matrix_.panel_bytes() +
                    shape_.first_step * matrix_.vectors_in(panel) * matrix_.vector_bytes();
    x_ = static_cast<const float*>(
        moved(args_.x, panel * matrix_.panel_vectors * shape_.x_per_vector));
    tile_.prefetch = tile_.weights;
    tile_.bias = args_.bias + panel * matrix_.panel_vectors * matrix_.lanes;
  }

  // A height of 0 is one row of two panels.
  HWY_INLINE void multiply(Index row, Index height, Index panel, float* sums) {
    tile_.x = x_ + row * args_.x_stride;
    tile_.sums = sums;
    if (shape_.started_vectors != 0) {
      tile_.start = static_cast<const float*>(args_.operands[kStart].data) +
                    row * tile_.start_stride + panel * matrix_.panel_vectors * kLanes;
    }
    const ChainFn run_chain =
        tiles_[static_cast<std::size_t>(height * kTableVectors + matrix_.vectors_in(panel) - 1)];
    const Tap* const end = shape_.taps.data() + shape_.taps.size();
    for (Chain chain = {shape_.taps.data(), 0}; chain.begin != end;)
      chain = run_chain(tile_, chain);
  }

  HWY_INLINE void finish(Index row, Index rows, Index first_panel, Index panels) {
    const Index first = first_panel * shape_.panel_blocks;
    const Index blocks = std::min(panels * shape_.panel_blocks, shape_.blocks - first);
    const Index last_lanes = first + blocks == shape_.blocks ? shape_.last_lanes : kLanes;
    if (shape_.blocks_adjoin)
      return epilogue_.run(row, first, rows, (blocks - 1) * kLanes + last_lanes, false, sums_,
                           kStride);
    // Each call takes the longer side: the whole blocks of a row, or the rows of a block.
    const Index whole = last_lanes == kLanes ? blocks : blocks - 1;
    const Index block_floats = shape_.gates * kLanes;
    for (Index r = 0; whole > rows && r < rows; ++r)
      epilogue_.run(row + r, first, whole, kLanes, true, sums_ + r * kStride, block_floats);
    for (Index b = whole > rows ? whole : 0; b < blocks; ++b) {
      epilogue_.run(row, first + b, rows, b < whole ? kLanes : last_lanes, false,
                    sums_ + b * block_floats, kStride);
    }
  }

  const ProductShape& shape_;
  const Matrix matrix_;
  const ProductShape::Args& args_;
  const TileTable& tiles_;
  const Epilogue epilogue_;
  const float* x_ = nullptr;  // of the panel
  Tile tile_;
  HWY_ALIGN float sums_[kCapacity * kStride];
};

template <bool kByPositions>
void product(const ProductShape& shape, const ProductShape::Args& args) {
  Walk<kByPositions>(shape, args).run();
}

KernelFn<ProductShape> choose_product(const ProductShape& shape) {
  if (shape.matrix.fold > 1) return folded_product(shape.matrix.fold);
  return shape.by_positions() ? product<true> : product<false>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const ProductShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_product)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
