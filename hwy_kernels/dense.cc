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

// Values for all sums of a tile.
struct Rows {
  const float* values;
  Index stride;
};

// One chain: the products of rows `begin`, `begin + tile.chains`, ... before `end`. It begins with
// `start`; without that it begins with zero, and is added to the sums.
template <typename Weight, int kRows, int kPanelVectors, int kPanels>
void multiply_chain(const Tile& tile, Index begin, Index end, Rows start, float* sums) {
  constexpr int kVectors = kPanelVectors * kPanels;
  constexpr Index kRowValues = kPanelVectors * kLanes;
  const auto place = [](Index stride, int i)
                         TURNPIKE_LAMBDA { return i / kVectors * stride + i % kVectors * kLanes; };
  const auto for_each_sum = [](const auto& body)
                                TURNPIKE_LAMBDA { unrolled<kRows * kVectors>(body); };
  Vec sum[kRows * kVectors];
  if (start.values != nullptr) [[likely]] {
    for_each_sum([&](int i) TURNPIKE_LAMBDA {
      sum[i] = hn::Load(kD, start.values + place(start.stride, i));
    });
  } else {
    for_each_sum([&](int i) TURNPIKE_LAMBDA { sum[i] = hn::Zero(kD); });
  }

  const Index step = tile.chains;
  const auto* weights = reinterpret_cast<const Weight*>(tile.weights) + begin * kRowValues;
  const bool is_streamed = tile.is_streamed;
  const Index panel_values = tile.depth * kRowValues;
  const Index x_stride = tile.x_stride;
  const char* prefetch = tile.prefetch + begin * kCacheLine;
  for (Index k = begin; k < end; k += step, weights += step * kRowValues) {
    const float* x = tile.x + k;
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
  if (start.values == nullptr) [[unlikely]]
    for_each_sum([&](int i)
                     TURNPIKE_LAMBDA { sum[i] += hn::Load(kD, sums + place(kSumsStride, i)); });
  for_each_sum([&](int i) TURNPIKE_LAMBDA { hn::Store(sum[i], kD, sums + place(kSumsStride, i)); });
}

using TileFn = void (*)(const Tile& tile, Index begin, Index end, Rows start, float* sums);

// Entry [rows][vectors - 1]. Row 0 holds the tiles of one row and two panels.
template <typename Weight, int kEntry>
constexpr TileFn tile_entry() {
  constexpr int kRows = kEntry / kMaxPanelVectors;
  constexpr int kVectors = kEntry % kMaxPanelVectors + 1;
  if constexpr (kRows == 0) {
    return multiply_chain<Weight, 1, kVectors, single_row_panels(kLanes)>;
  } else {
    return multiply_chain<Weight, std::min(kRows, tile_rows(kRegisters, kVectors)), kVectors, 1>;
  }
}

inline constexpr int kTileEntries = (kMaxTileRows + 1) * kMaxPanelVectors;

template <typename Weight, int... kEntries>
constexpr std::array<TileFn, kTileEntries> tile_table(
    std::integer_sequence<int, kEntries...> /*entries*/) {
  return {tile_entry<Weight, kEntries>()...};
}

// A part of the depth. Its chains are interleaved, or else follow each other.
HWY_NOINLINE void multiply_part(TileFn run, const Tile& tile, Index begin, Index end, Rows start,
                                float* sums) {
  const bool interleaved = tile.chains > 1;
  for (Index k = begin; k < (interleaved ? tile.chains : end);
       k += interleaved ? 1 : kProductChain) {
    run(tile, k, std::min(k + kProductChain, end), start, sums);
    start = {};
  }
}

HWY_NOINLINE void multiply_deep(TileFn run, const Tile& tile, float* sums) {
  HWY_ALIGN float totals[kMaxTileRows * kSumsStride] = {};
  Rows start = {tile.start, tile.start_stride};
  for (Index begin = 0; begin < tile.depth; begin += kLongestPlainProduct) {
    const Index end = std::min(begin + kLongestPlainProduct, tile.depth);
    multiply_part(run, tile, begin, end, start, sums);
    start = {sums, kSumsStride};
    for (Index row = 0; row < tile.rows; ++row) {
      for (Index v = 0; v < tile.vectors; ++v) {
        const Index i = row * kSumsStride + v * kLanes;
        const Vec lost = carry_into(totals + i, hn::Load(kD, sums + i));
        hn::Store(end < tile.depth ? lost : hn::Load(kD, totals + i), kD, sums + i);
      }
    }
  }
}

void multiply(const Matrix& matrix, const Tile& tile, float* sums) {
  constexpr auto kEntries = std::make_integer_sequence<int, kTileEntries>();
  static constexpr std::array<TileFn, kTileEntries> kTables[] = {
      tile_table<float>(kEntries), tile_table<hwy::float16_t>(kEntries),
      tile_table<hwy::bfloat16_t>(kEntries)};
  const Index entry = tile.vectors > matrix.panel_vectors
                          ? matrix.panel_vectors - 1
                          : tile.rows * kMaxPanelVectors + tile.vectors - 1;
  const TileFn run = kTables[static_cast<int>(matrix.storage)][static_cast<size_t>(entry)];
  const Rows start = {tile.start, tile.start_stride};
  if (tile.depth <= kProductChain && tile.chains == 1) return run(tile, 0, tile.depth, start, sums);
  if (tile.depth > kLongestPlainProduct) return multiply_deep(run, tile, sums);
  multiply_part(run, tile, 0, tile.depth, start, sums);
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
  for_each_tile(
      shape.matrix, args.product, [](Tile&, float*) {},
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
