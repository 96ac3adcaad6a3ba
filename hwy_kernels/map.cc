// The map kernel: one formula along rows.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/map.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

#include "contract/formulas-inl.h"

// ARMv7's NEON has no float64, so there the fallback target serves it.
inline constexpr bool kHasF64 = HWY_HAVE_FLOAT64;

template <typename T, typename ChunkOfT>
struct MapIo {
  ChunkOfT chunk;
  T* const* buffers;
  const T* scalars;
  Index size;

  HWY_INLINE auto load(int buffer, int part = 0) {
    return chunk.load(buffers[buffer] + part * size);
  }
  HWY_INLINE auto scalar(int i) { return hn::Set(hn::ScalableTag<T>(), scalars[i]); }
  template <typename V>
  HWY_INLINE void store(int buffer, V v) {
    chunk.store(v, buffers[buffer]);
  }
};

template <typename T, Formula kFormula>
void map([[maybe_unused]] const MapShape& shape, const MapShape::Args& args) {
  static constexpr Operands kOperands = operands_of(kFormula);
  // Unrolling pays where the loop's own instructions rival the formula's.
  constexpr int kUnroll = is_cell(kFormula) || kFormula >= Formula::adam ? 1 : 4;
  const Index size = args.size;
  const Index rows = kOperands.has_rows ? args.rows : 1;
  for (Index row = 0; row < rows; ++row) {
    // Local copies, which the stores cannot alias, stay in registers.
    T* buffers[kMaxOperands] = {};
    T scalars[kAdamScalars] = {};
    unrolled<kOperands.buffers>([&](int i) TURNPIKE_LAMBDA {
      buffers[i] =
          static_cast<T*>(const_cast<void*>(args.buffers[i])) + row * size * kOperands.row_step[i];
    });
    unrolled<kOperands.scalars>([&](int i) TURNPIKE_LAMBDA {
      scalars[i] = static_cast<const T*>(args.scalars)[kOperands.scalars_per_row ? row : i];
    });
    for_each_chunk<T, kUnroll>(size, [&](auto chunk, int) TURNPIKE_LAMBDA {
      MapIo<T, decltype(chunk)> io{chunk, buffers, scalars, size};
      if constexpr (std::is_same_v<T, double>) {
        io.store(0, arithmetic_formula(kFormula, io));
      } else {
        float_formula(kFormula, shape.cell, shape.gate_position, io);
      }
    });
  }
}

template <int kIndex = 0>
HWY_INLINE KernelFn<MapShape> map_for(const MapShape& shape) {
  constexpr auto kFormula = static_cast<Formula>(kIndex);
  if constexpr (kIndex + 1 < kFormulaCount) {
    if (shape.formula != kFormula) return map_for<kIndex + 1>(shape);
  }
  if (!shape.f64) return map<float, kFormula>;
  if constexpr (kHasF64 && has_f64(kFormula)) return map<double, kFormula>;
  return nullptr;
}

KernelFn<MapShape> choose_map(const MapShape& shape) { return map_for(shape); }

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace turnpike::detail::hwy_kernels {

AnyKernelFn find(const MapShape& shape, Isa isa) {
  const KernelFn<MapShape> kernel = TURNPIKE_FOR_ISA(isa, choose_map)(shape);
  return erase(kernel != nullptr ? kernel : TURNPIKE_FOR_ISA(Isa::scalar, choose_map)(shape));
}

}  // namespace turnpike::detail::hwy_kernels
#endif
