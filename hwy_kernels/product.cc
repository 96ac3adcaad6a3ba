// Walks a product tile by tile. A panel is used for all rows before the next is touched.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/product.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

inline constexpr int kTableVectors = Tuning::kMostPositionVectors;
inline constexpr int kTableSize = (Tuning::kMostTileRows + 1) * kTableVectors;
using TileTable = std::array<ChainFn, kTableSize>;

// Entry [rows][vectors - 1]. Row 0 holds the tiles of one row and two panels.
template <Sides kSides, int kEntry>
constexpr ChainFn tile_entry() {
  constexpr int kRows = kEntry / kTableVectors;
  constexpr int kVectors = kEntry % kTableVectors + 1;
  constexpr int kMostVectors =
      kSides.by_positions && kRegisters > 16 ? kTableVectors : Tuning::kMostPanelVectors;
  if constexpr (kVectors > kMostVectors ||
                kRows > Tuning::tile_rows(kRegisters, kVectors, kSides.by_positions)) {
    return nullptr;
  } else if constexpr (kRows == 0 && !kSides.by_positions) {
    return multiply_chain<kSides, 1, kVectors, Tuning::single_row_panels(kLanes)>;
  } else {
    return multiply_chain<kSides, std::max(kRows, 1), kVectors, 1>;
  }
}

template <Sides kSides, int... kEntries>
constexpr TileTable tile_table(std::integer_sequence<int, kEntries...> /*entries*/) {
  return {tile_entry<kSides, kEntries>()...};
}

const TileTable& tiles_for(const ProductShape& shape) {
  constexpr auto kEntries = std::make_integer_sequence<int, kTableSize>();
  static constexpr TileTable kTables[] = {tile_table<Sides{WeightStorage::f32}>(kEntries),
                                          tile_table<Sides{WeightStorage::f16}>(kEntries),
                                          tile_table<Sides{WeightStorage::bf16}>(kEntries),
                                          tile_table<Sides{WeightStorage::f32, true}>(kEntries)};
  return kTables[shape.by_positions() ? 3 : static_cast<int>(shape.matrix.storage)];
}

class Walk {
 public:
  HWY_INLINE Walk(const ProductShape& shape, const ProductShape::Args& args)
      : shape_(shape),
        matrix_(shape.matrix),
        args_(args),
        tiles_(tiles_for(shape)),
        epilogue_(shape, args),
        tile_{shape, nullptr, args.x_stride, nullptr, nullptr, nullptr, nullptr, 0, nullptr, 0} {}

  HWY_INLINE void run() {
    const Index rows = args_.end_row - args_.first_row;
    const int most_rows =
        Tuning::tile_rows(kRegisters, matrix_.panel_vectors, shape_.by_positions());
    // If the rows are a single tile, the sums of several panels wait for one call of the epilogue.
    const auto panels_at_once = static_cast<int>(
        rows > most_rows ? 1 : kSumVectors / (static_cast<int>(rows) * matrix_.panel_vectors));
    const Index ahead = args_.backwards != 0 ? -matrix_.panel_bytes() : matrix_.panel_bytes();
    for (Index left = args_.end_panel - args_.first_panel; left > 0;) {
      const Index count = std::min<Index>(left, panels_at_once);
      const Index first =
          args_.backwards != 0 ? args_.first_panel + left - count : args_.end_panel - left;
      left -= count;
      // Successive tiles of a panel fetch successive parts of the next one.
      Index fetched = left > 0 || count > 1 ? 0 : matrix_.panel_bytes();
      for (Index row = args_.first_row, height = 0; row < args_.end_row; row += height) {
        height = Tuning::next_tile_rows(args_.end_row - row, most_rows);
        multiply_panels(row, height, first, count,
                        fetched < matrix_.panel_bytes() ? ahead + fetched : 0);
        fetched += matrix_.depth * kCacheLine;
        finish(row, height, first, count);
      }
    }
  }

 private:
  static constexpr int kSumVectors = 2 * Tuning::kMostTileRows * Tuning::kMostPanelVectors;

  HWY_INLINE void multiply_panels(Index row, Index rows, Index first, Index count,
                                  Index prefetch_distance) {
    const Index width = matrix_.panel_vectors;
    tile_.x = args_.x + row * args_.x_stride;
    tile_.sums_stride = count * width * kLanes;
    for (Index left = count; left > 0;) {
      Index panel = args_.backwards != 0 ? first + left - 1 : first + count - left;
      // One row takes two panels at once, if both are whole.
      const Index pair = args_.backwards != 0 ? panel - 1 : panel;
      const bool takes_two = Tuning::single_row_panels(kLanes) == 2 && rows == 1 && left > 1 &&
                             !shape_.by_positions() && (pair + 2) * width <= matrix_.vectors;
      if (takes_two) panel = pair;
      left -= takes_two ? 2 : 1;

      tile_.weights = static_cast<const char*>(args_.weights) + panel * matrix_.panel_bytes();
      tile_.prefetch = tile_.weights + prefetch_distance;
      tile_.bias = args_.bias + panel * width * matrix_.lanes;
      tile_.sums = sums_ + (panel - first) * width * kLanes;
      if (shape_.started_vectors != 0) {
        const Operand& start = args_.operands[kStart];
        tile_.start =
            static_cast<const float*>(start.data) + row * start.stride + panel * width * kLanes;
        tile_.start_stride = start.stride;
      }
      const Index entry = (takes_two ? 0 : rows) * kTableVectors + matrix_.vectors_in(panel) - 1;
      multiply(tiles_[static_cast<std::size_t>(entry)], tile_);
    }
  }

  HWY_INLINE void finish(Index row, Index rows, Index first_panel, Index panels) {
    const Index first_vector = first_panel * matrix_.panel_vectors;
    const Index vectors = std::min(panels * matrix_.panel_vectors, matrix_.vectors - first_vector);
    const Index last_lanes = first_vector + vectors == matrix_.vectors ? shape_.last_lanes : kLanes;
    const Index stride = tile_.sums_stride;
    if (shape_.blocks_adjoin) {
      return epilogue_.run(row, first_vector, rows, (vectors - 1) * kLanes + last_lanes, false,
                           sums_, stride);
    }
    // Each call takes the longer side: the whole blocks of a row, or the rows of a block.
    const auto gates = static_cast<unsigned>(shape_.gates);
    const Index first = first_panel * (static_cast<unsigned>(matrix_.panel_vectors) / gates);
    const Index blocks = static_cast<unsigned>(vectors) / gates;
    const Index whole = last_lanes == kLanes ? blocks : blocks - 1;
    const Index block_floats = gates * kLanes;
    for (Index r = 0; whole > rows && r < rows; ++r)
      epilogue_.run(row + r, first, whole, kLanes, true, sums_ + r * stride, block_floats);
    for (Index b = whole > rows ? whole : 0; b < blocks; ++b) {
      epilogue_.run(row, first + b, rows, b < whole ? kLanes : last_lanes, false,
                    sums_ + b * block_floats, stride);
    }
  }

  const ProductShape& shape_;
  const Matrix matrix_;
  const ProductShape::Args& args_;
  const TileTable& tiles_;
  const Epilogue epilogue_;
  Tile tile_;
  HWY_ALIGN float sums_[kSumVectors * kLanes];
};

void product(const ProductShape& shape, const ProductShape::Args& args) { Walk(shape, args).run(); }

KernelFn<ProductShape> choose_product(const ProductShape& shape) {
  return shape.matrix.fold > 1 ? folded_product(shape.matrix.fold) : product;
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
