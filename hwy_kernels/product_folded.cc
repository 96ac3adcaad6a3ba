// The product of a folded matrix, whose lanes hold several values of the depth for each output.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/product_folded.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Multiplies a tile, and adds up the lanes of each output. The results lie row after row from `out`
// on, and whole vectors are written.
template <int kFold, int kRows>
HWY_INLINE void multiply_folded(const Tile& tile, float* out) {
  const ProductShape& shape = tile.shape;
  const Tap* const end = shape.taps.data() + shape.taps.size();
  Vec sums[kRows];
  // Adding to -0 changes nothing.
  unrolled<kRows>([&](int r) TURNPIKE_LAMBDA { sums[r] = hn::Set(kD, -0.0f); });
  for (Chain chain = {shape.taps.data(), 0}; chain.begin != end;) {
    Vec more[kRows][1];
    chain = multiply_chain<Sides{.fold = kFold}, kRows, 1, 1>(tile, chain, more);
    unrolled<kRows>([&](int r) TURNPIKE_LAMBDA { sums[r] += more[r][0]; });
  }
  if (shape.tail_values != 0) {
    const Vec weights = hn::Load(
        kD, reinterpret_cast<const float*>(tile.weights) + (shape.matrix.depth - 1) * kLanes);
    // The values that were taken before have weights of 0, but one of them may be infinite.
    const Vec place = hn::And(hn::BitCast(kD, hn::Iota(kDInt, 0)), int_constant(kFold - 1));
    const Mask is_old = less_int(place, int_constant(kFold - shape.tail_values));
    unrolled<kRows>([&](int r) TURNPIKE_LAMBDA {
      const Vec x = repeated<kFold>(tile.x + r * tile.x_stride + shape.tail_offset);
      sums[r] = mul_add(hn::IfThenZeroElse(is_old, x), weights, sums[r]);
    });
  }
  combine_neighbours<kFold, kRows>(sums, [](Vec a, Vec b) TURNPIKE_LAMBDA { return a + b; });
  unrolled<ceil_div(kRows, kFold)>(
      [&](int i) TURNPIKE_LAMBDA { hn::StoreU(sums[i], kD, out + i * kLanes); });
}

// Takes `rows` rows in tiles of kRows, and the rest in tiles of half the height, and so on.
template <int kFold, int kRows = Tuning::kFoldedRows>
HWY_INLINE void multiply_rows(Tile& tile, Index rows, float* out) {
  for (; rows >= kRows; rows -= kRows, out += kRows * kLanes / kFold) {
    multiply_folded<kFold, kRows>(tile, out);
    tile.x = static_cast<const float*>(moved(tile.x, kRows * tile.x_stride));
  }
  if constexpr (kRows > 1) multiply_rows<kFold, kRows / 2>(tile, rows, out);
}

template <int kFold>
void product_with_fold(const ProductShape& shape, const ProductShape::Args& args) {
  constexpr Index kWidth = kLanes / kFold;
  constexpr Index kRowsAtOnce = 8 * Tuning::kFoldedRows;  // for one call of the epilogue
  HWY_ALIGN float results[kRowsAtOnce * kWidth + kLanes];
  const Epilogue epilogue(shape, args);
  const auto* weights =
      static_cast<const char*>(args.weights) + shape.first_step * kLanes * kFloatBytes;
  Tile tile = {shape,   nullptr, args.x_stride, weights, weights, args.bias,
               nullptr, 0,       nullptr,       0,       0};
  for (Index row = args.first_row; row < args.end_row; row += kRowsAtOnce) {
    const Index rows = std::min(kRowsAtOnce, args.end_row - row);
    tile.x = args.x + row * args.x_stride;
    multiply_rows<kFold>(tile, rows, results);
    epilogue.run(row, 0, shape.is_flat ? 1 : rows, shape.is_flat ? rows * kWidth : shape.last_lanes,
                 false, results, kWidth);
  }
}

template <int kFold = kLanes>
HWY_INLINE KernelFn<ProductShape> product_for([[maybe_unused]] int fold) {
  if constexpr (kFold > 1)
    return fold == kFold ? product_with_fold<kFold> : product_for<kFold / 2>(fold);
  return nullptr;
}

KernelFn<ProductShape> folded_product(int fold) { return product_for(fold); }

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
