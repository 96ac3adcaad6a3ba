// The register tiles of the matrix kernel, and the dense layer.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/dense.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Vector v of a panel's row.
template <int kPanelVectors, typename Weight>
HWY_INLINE Vec load_weights(const Weight* row, int v) {
  if constexpr (std::is_same_v<Weight, float>) {
    return hn::Load(kD, row + v * kLanes);
  } else {
    if (std::is_same_v<Weight, hwy::bfloat16_t> &&
        is_paired(WeightStorage::bf16, kLanes, v, kPanelVectors)) {
      const hn::RebindToUnsigned<D> du;
      const auto pair = hn::LoadU(du, reinterpret_cast<const std::uint32_t*>(row) + v / 2 * kLanes);
      return hn::BitCast(
          kD, v % 2 == 0 ? hn::ShiftLeft<16>(pair) : hn::And(pair, hn::Set(du, kHighHalf)));
    }
    return hn::PromoteTo(kD, hn::Load(hn::Rebind<Weight, D>(), row + v * kLanes));
  }
}

template <typename Weight, int kRows, int kPanelVectors, int kPanels>
void multiply_tile(const Matrix& matrix, const Tile& tile, float* HWY_RESTRICT sums) {
  constexpr int kVectors = kPanelVectors * kPanels;
  constexpr Index kRowValues = kPanelVectors * kLanes;
  Vec sum[kRows * kVectors];
  unrolled<kRows * kVectors>(
      [&](int i) TURNPIKE_LAMBDA { sum[i] = hn::Load(kD, tile.bias + i % kVectors * kLanes); });

  const auto* weights = reinterpret_cast<const Weight*>(tile.weights);
  const Index depth = matrix.depth;
  const bool is_streamed = matrix.is_streamed();
  const Index panel_values = depth * kRowValues;
  const float* x = tile.x;
  const Index x_stride = tile.x_stride;
  const char* prefetch = tile.prefetch;
  for (Index k = 0; k < depth; ++k, ++x, weights += kRowValues) {
    const auto weight = [&](int v) TURNPIKE_LAMBDA {
      return load_weights<kPanelVectors>(weights + v / kPanelVectors * panel_values,
                                         v % kPanelVectors);
    };
    const auto input = [&](int r) TURNPIKE_LAMBDA { return hn::Set(kD, x[r * x_stride]); };
    // The shorter side of the tile waits in registers while the longer one passes by.
    if constexpr (kRows < kVectors) {
      Vec inputs[kRows];
      unrolled<kRows>([&](int r) TURNPIKE_LAMBDA { inputs[r] = input(r); });
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
        const Vec w = weight(v);
        unrolled<kRows>([&](int r) TURNPIKE_LAMBDA {
          sum[r * kVectors + v] = mul_add(inputs[r], w, sum[r * kVectors + v]);
        });
      });
    } else {
      Vec w[kVectors];
      unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { w[v] = weight(v); });
      unrolled<kRows>([&](int r) TURNPIKE_LAMBDA {
        const Vec in = input(r);
        unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
          sum[r * kVectors + v] = mul_add(in, w[v], sum[r * kVectors + v]);
        });
      });
    }
    if constexpr (kRows > 2) {
      prefetch_to<Cache::l2>(prefetch);
      prefetch += kCacheLine;
    }
    if (is_streamed) [[unlikely]] {
      constexpr int kLines = ceil_div(kRowValues * sizeof(Weight), kCacheLine);
      unrolled<kPanels * kLines>([&](int i) TURNPIKE_LAMBDA {
        prefetch_to<Cache::l1>(reinterpret_cast<const char*>(weights + i / kLines * panel_values) +
                               kStreamAhead + i % kLines * kCacheLine);
      });
    }
  }
  unrolled<kRows * kVectors>([&](int i) TURNPIKE_LAMBDA {
    hn::Store(sum[i], kD, sums + i / kVectors * kSumsStride + i % kVectors * kLanes);
  });
}

using TileFn = void (*)(const Matrix& matrix, const Tile& tile, float* sums);

// Entry [rows][vectors - 1]. Row 0 holds the tiles of one row and two panels.
template <typename Weight, int kEntry>
constexpr TileFn tile_entry() {
  constexpr int kRows = kEntry / kMaxPanelVectors;
  constexpr int kVectors = kEntry % kMaxPanelVectors + 1;
  if constexpr (kRows == 0) {
    return multiply_tile<Weight, 1, kVectors, single_row_panels(kLanes)>;
  } else {
    return multiply_tile<Weight, std::min(kRows, tile_rows(kRegisters, kVectors)), kVectors, 1>;
  }
}

inline constexpr int kTileEntries = (kMaxTileRows + 1) * kMaxPanelVectors;

template <typename Weight, int... kEntries>
constexpr std::array<TileFn, kTileEntries> tile_table(
    std::integer_sequence<int, kEntries...> /*entries*/) {
  return {tile_entry<Weight, kEntries>()...};
}

void multiply(const Matrix& matrix, const Tile& tile, float* HWY_RESTRICT sums) {
  constexpr auto kEntries = std::make_integer_sequence<int, kTileEntries>();
  static constexpr std::array<TileFn, kTileEntries> kTables[] = {
      tile_table<float>(kEntries), tile_table<hwy::float16_t>(kEntries),
      tile_table<hwy::bfloat16_t>(kEntries)};
  const Index entry = tile.vectors > matrix.panel_vectors
                          ? matrix.panel_vectors - 1
                          : tile.rows * kMaxPanelVectors + tile.vectors - 1;
  kTables[static_cast<int>(matrix.storage)][static_cast<size_t>(entry)](matrix, tile, sums);
}

template <typename Finish>
HWY_INLINE void store_tile(const DenseShape& shape, const DenseShape::Args& args, const Tile& tile,
                           const float* sums, const Finish& finish) {
  const Index first = tile.first_vector * kLanes;
  const Index columns = std::min(tile.vectors * kLanes, shape.outputs - first);
  const Index y_stride = args.y_stride;
  float* y = args.y + tile.first_row * y_stride + first;
  for (Index r = 0; r < tile.rows; ++r) {
    for_each_chunk<float>(columns, [&](auto chunk, int) TURNPIKE_LAMBDA {
      float* row = y + r * y_stride;
      chunk.store(finish(hn::Load(kD, sums + r * kSumsStride + chunk.offset), chunk, row), row);
    });
  }
}

template <bool kPlain>
void dense(const DenseShape& shape, const DenseShape::Args& args) {
  for_each_tile(shape.matrix, args.product,
                [&](const Tile& tile, const float* sums) TURNPIKE_LAMBDA {
                  store_tile(shape, args, tile, sums,
                             [&](Vec sum, auto chunk, const float* y) TURNPIKE_LAMBDA {
                               if constexpr (kPlain) return sum;
                               sum = activate(shape.activation, sum);
                               return shape.accumulate ? sum + chunk.load(y) : sum;
                             });
                });
}

KernelFn<DenseShape> choose_dense(const DenseShape& shape) {
  return shape.activation.kind == ActivationKind::identity && !shape.accumulate ? dense<true>
                                                                                : dense<false>;
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const DenseShape& shape, Isa isa) {
  return erase(TURNPIKE_FOR_ISA(isa, choose_dense)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
