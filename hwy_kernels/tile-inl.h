// The register tile of the product, and the call of its epilogue.
#if defined(TURNPIKE_HWY_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_TILE_INL_H_
#undef TURNPIKE_HWY_TILE_INL_H_
#else
#define TURNPIKE_HWY_TILE_INL_H_
#endif

#include "hwy_kernels/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

#include "contract/weights-inl.h"

// One tile of a product: where its operands start, and where its sums go.
struct Tile {
  const ProductShape& shape;
  const float* x;
  Index x_stride;
  const char* weights;
  const char* prefetch;  // a part of the next panel, to fetch one line of per row of weights
  const float* bias;
  const float* start;  // operand kStart
  Index start_stride;
  float* sums;
  Index sums_stride;  // from row to row
  Index sums_step;    // from vector to vector
};

// Some taps that make one chain, and the row of the matrix that they start at.
struct Chain {
  const Tap* begin;
  Index first_step;
};

// How a tile loads its two sides.
struct Sides {
  WeightStorage storage = WeightStorage::f32;
  bool by_positions = false;
  int fold = 1;
  bool depthwise = false;
};

template <int kVectors>
struct WeightRow {
  static constexpr Index lanes = kLanes;
  static constexpr Index vectors = kVectors;
  const char* row;
  Index vector_bytes;

  template <typename T>
  [[nodiscard]] HWY_INLINE const T* at(int v) const {
    return reinterpret_cast<const T*>(row + v * vector_bytes);
  }
  [[nodiscard]] HWY_INLINE Vec words(int v) const {
    return hn::BitCast(kD, hn::LoadU(kDInt, at<std::int32_t>(v)));
  }
  [[nodiscard]] HWY_INLINE Vec halves(int v) const {
    const auto narrow = hn::LoadU(hn::Rebind<std::uint16_t, D>(), at<std::uint16_t>(v));
    return hn::BitCast(kD, hn::PromoteTo(kDInt, narrow));
  }
  [[nodiscard]] HWY_INLINE Vec f16(int v) const {
    return hn::PromoteTo(kD, hn::LoadU(hn::Rebind<hwy::float16_t, D>(), at<hwy::float16_t>(v)));
  }
};

// kCount neighbouring floats, repeated over all lanes.
template <int kCount>
HWY_INLINE Vec repeated(const float* x) {
  if constexpr (kCount == 1) {
    return hn::Set(kD, *x);
  } else if constexpr (kCount == kLanes) {
    return hn::LoadU(kD, x);
  } else if constexpr (kCount == 2) {
    // ARMv7's NEON has no float64, and the others broadcast one soonest.
    using Pair = std::conditional_t<HWY_HAVE_FLOAT64 != 0, double, std::uint64_t>;
    Pair pair;
    std::memcpy(&pair, x, sizeof pair);
    return hn::BitCast(kD, hn::Set(hn::ScalableTag<Pair>(), pair));
  } else if constexpr (kCount == 4) {
    return hn::LoadDup128(kD, x);
  } else {
#if HWY_TARGET == HWY_AVX3
    const auto half = hn::LoadU(hn::Half<D>(), x);
    return hn::Combine(kD, half, half);
#endif
  }
}

// Loads a vector, and moves on by `stride`. Left alone, GCC would work out all addresses ahead,
// which for a tile of few steps takes longer than the products.
HWY_INLINE Vec load_and_move(const float*& from, Index stride) {
  const Vec v = hn::LoadU(kD, from);
  from = static_cast<const float*>(moved(from, stride));
  TURNPIKE_OPAQUE(from);
  return loaded_once(v);
}

// Takes a depthwise tile, whose rows lie one step apart, through kSteps steps.
template <int kSteps, int kRows, int kVectors>
HWY_INLINE void slide(const float* x, Index x_step, const float* weights,
                      Vec (&sum)[kRows][kVectors]) {
  unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
    Vec w[kSteps];
    unrolled<kSteps>([&](int k) TURNPIKE_LAMBDA {
      w[k] = hn::LoadU(kD, weights + (k * kVectors + v) * kLanes);
    });
    const float* from = x + v * kLanes;
    unrolled<kRows + kSteps - 1>([&](int place) TURNPIKE_LAMBDA {
      const Vec in = load_and_move(from, x_step);
      unrolled<kSteps>([&](int k) TURNPIKE_LAMBDA {
        if (const int r = place - k; r >= 0 && r < kRows) sum[r][v] = mul_add(in, w[k], sum[r][v]);
      });
    });
  });
}

// Takes the sums of a tile of kRows rows and kPanels panels through one chain, and returns the
// next.
template <Sides kSides, int kRows, int kPanelVectors, int kPanels>
HWY_INLINE Chain multiply_chain(const Tile& tile, Chain chain,
                                Vec (&sum)[kRows][kPanelVectors * kPanels]) {
  constexpr int kVectors = kPanelVectors * kPanels;
  constexpr Index kWeightLanes = kSides.by_positions ? 1 : kLanes;
  constexpr Index kVectorBytes = kWeightLanes * (kSides.storage == WeightStorage::f32 ? 4 : 2);
  constexpr Index kRowBytes = kPanelVectors * kVectorBytes;
  constexpr bool kPrefetches = !kSides.by_positions && kSides.fold == 1 && !kSides.depthwise;
  const ProductShape& shape = tile.shape;

  const auto for_each_row = [](const auto& body) TURNPIKE_LAMBDA { unrolled<kRows>(body); };
  const auto start_all = [&](int v, Vec start) TURNPIKE_LAMBDA {
    for_each_row([&](int r) TURNPIKE_LAMBDA { sum[r][v] = start; });
  };
  const auto bias = [&](int v) TURNPIKE_LAMBDA {
    return repeated<kWeightLanes>(tile.bias + v * kWeightLanes);
  };
  const unsigned started = kSides.fold == 1 ? shape.started_vectors : 0;
  if (chain.first_step != 0) {
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { start_all(v, hn::Set(kD, -0.0f)); });
  } else {
    if (started != 0) {
      const float* row = tile.start;
      for_each_row([&](int r) TURNPIKE_LAMBDA {
        unrolled<kVectors>([&](int v)
                               TURNPIKE_LAMBDA { sum[r][v] = hn::LoadU(kD, row + v * kLanes); });
        row += tile.start_stride;
      });
    }
    unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
      if (started == 0 || (started >> v % kPanelVectors & 1U) == 0) start_all(v, bias(v));
    });
  }

  const char* weights = tile.weights + chain.first_step * kRowBytes;
  const char* prefetch = tile.prefetch + chain.first_step * kCacheLine;
  const bool streams = shape.streams_weights;
  const Index panel_bytes = shape.matrix.depth * kRowBytes;
  const Index x_stride = tile.x_stride;
  const Index x_step = shape.x_step;
  const Index x_per_vector = kSides.by_positions ? shape.x_per_vector : kLanes;
  do {
    const float* x = tile.x + chain.begin->offset;
    const char* const end = weights + chain.begin->run * kRowBytes;
    if constexpr (kSides.depthwise && !kSides.by_positions && kRows > 1) {
      constexpr int kSteps = Tuning::kHighwaySlidingSteps;
      for (; shape.steps_per_row == 1 && end - weights >= kSteps * kRowBytes;
           weights += kSteps * kRowBytes, x += kSteps * x_step)
        slide<kSteps>(x, x_step, reinterpret_cast<const float*>(weights), sum);
    }
    for (; weights != end; weights += kRowBytes, x += x_step) {
      const auto weight = [&](int v) TURNPIKE_LAMBDA {
        if (kSides.by_positions) return hn::Set(kD, reinterpret_cast<const float*>(weights)[v]);
        const WeightRow<kPanelVectors> row = {weights + v / kPanelVectors * panel_bytes,
                                              kVectorBytes};
        return loaded_once<kRows>(decode_weights(kSides.storage, row, v % kPanelVectors));
      };
      const auto input = [&](int r) TURNPIKE_LAMBDA {
        if constexpr (kSides.by_positions)
          return loaded_once<kVectors>(hn::LoadU(kD, x + r * x_stride));
        return repeated<kSides.fold>(x + r * x_stride);
      };
      if constexpr (kSides.depthwise) {
        unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
          const Vec w = weight(v);
          const float* from = x + v * x_per_vector;
          for_each_row([&](int r) TURNPIKE_LAMBDA {
            sum[r][v] = mul_add(load_and_move(from, x_stride), w, sum[r][v]);
          });
        });
      } else if constexpr (kRows < kVectors) {
        // The shorter side of the tile waits in registers while the longer one passes by.
        Vec inputs[kRows];
        for_each_row([&](int r) TURNPIKE_LAMBDA { inputs[r] = input(r); });
        unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA {
          const Vec w = weight(v);
          for_each_row([&](int r)
                           TURNPIKE_LAMBDA { sum[r][v] = mul_add(inputs[r], w, sum[r][v]); });
        });
      } else {
        Vec w[kVectors];
        unrolled<kVectors>([&](int v) TURNPIKE_LAMBDA { w[v] = weight(v); });
        for_each_row([&](int r) TURNPIKE_LAMBDA {
          const Vec in = input(r);
          unrolled<kVectors>([&](int v)
                                 TURNPIKE_LAMBDA { sum[r][v] = mul_add(in, w[v], sum[r][v]); });
        });
      }
      if constexpr (kPrefetches && kRows >= Tuning::kLeastPrefetchingRows) {
        prefetch_to<CacheLevel::l2>(prefetch);
        prefetch += kCacheLine;
      }
      if (kPrefetches && streams) [[unlikely]] {
        constexpr int kLines = ceil_div(kRowBytes, kCacheLine);
        unrolled<kPanels * kLines>([&](int i) TURNPIKE_LAMBDA {
          prefetch_to<CacheLevel::l1>(weights + i / kLines * panel_bytes + Tuning::kStreamAhead +
                                      i % kLines * kCacheLine);
        });
      }
    }
    weights += chain.begin->skip * kRowBytes;
    chain.first_step += chain.begin->run + chain.begin->skip;
  } while (!chain.begin++->ends_chain);
  return chain;
}

// Runs the epilogue as a map over finished sums.
class Epilogue {
 public:
  HWY_INLINE Epilogue(const ProductShape& shape, const ProductShape::Args& args)
      : shape_(shape), args_(args), loop_(loop_for(shape.epilogue)) {}

  // Some rows of `size` values, from a block on. They are rows of the product, or else, if
  // `along_blocks`, the blocks of one of its rows.
  HWY_INLINE void run(Index row, Index block, Index rows, Index size, bool along_blocks,
                      const float* sums, Index sums_stride) const {
    const void* operands[kMaxOperands];
    Strides strides[kMaxOperands];
    for (std::size_t i = 0; i < shape_.layouts.size(); ++i) {
      const Operand& operand = args_.operands[i];
      const OperandLayout& layout = shape_.layouts[i];
      operands[i] = moved(operand.data, row * operand.stride + block * layout.block);
      strides[i] = {along_blocks ? layout.block : operand.stride, layout.part};
    }
    operands[kSums] = sums;
    strides[kSums] = {sums_stride, kLanes};
    loop_(shape_.epilogue, {operands, rows, size, strides});
  }

 private:
  const ProductShape& shape_;
  const ProductShape::Args& args_;
  ProgramLoop loop_;
};

KernelFn<ProductShape> folded_product(int fold);

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
