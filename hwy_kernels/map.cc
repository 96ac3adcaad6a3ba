// The map kernel, and the compiled loops of the recipes in kCompiledRecipes.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/map.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

#include "contract/formulas-inl.h"

inline constexpr std::size_t kCompiled = std::tuple_size_v<decltype(kCompiledRecipes)>;

template <typename T, typename ChunkOfT>
struct MapIo {
  static constexpr bool kIsF64 = std::is_same_v<T, double>;

  ChunkOfT chunk;
  T* const* rows;
  const Index* part_strides;
  const T* scalars;

  HWY_INLINE auto load(int operand, int part = 0) {
    return chunk.load(rows[operand] + part * part_strides[operand]);
  }
  HWY_INLINE auto scalar(int /*operand*/, int part = 0) {
    return hn::Set(hn::ScalableTag<T>(), scalars[part]);
  }
  template <typename V>
  HWY_INLINE void store(int operand, V v, int part = 0) {
    chunk.store(v, rows[operand] + part * part_strides[operand]);
  }
};

template <std::size_t kIndex>
using CompiledRecipe =
    std::remove_const_t<std::tuple_element_t<kIndex, decltype(kCompiledRecipes)>>;

template <std::size_t kIndex>
inline constexpr bool kIsElementwise = std::is_same_v<CompiledRecipe<kIndex>, ElementwiseRecipe>;

template <typename T, std::size_t kIndex, bool kSingleRow>
HWY_INLINE void run_rows(const MapShape::Args& args) {
  static constexpr auto kRecipe = std::get<kIndex>(kCompiledRecipes);
  constexpr int kOperands = kRecipe.operands();
  constexpr int kUnroll = kIsElementwise<kIndex> ? Tuning::kCompiledUnroll : 1;
  // Local copies, which the stores cannot alias, stay in registers.
  T* rows[kOperands];
  Index part_strides[kOperands];
  T scalars[kRecipe.scalars() + 1] = {};
  const Index size = args.size;
  unrolled<kOperands>([&](int i) TURNPIKE_LAMBDA {
    rows[i] = static_cast<T*>(const_cast<void*>(args.operands[i]));
    part_strides[i] = args.strides[i].part;
  });
  for (Index left = args.rows;;) {
    unrolled<kRecipe.scalars()>([&](int i) TURNPIKE_LAMBDA {
      scalars[i] = rows[kOperands - 1][i * part_strides[kOperands - 1]];
    });
    for_each_chunk<T, kUnroll>(size, [&](auto chunk, int) TURNPIKE_LAMBDA {
      MapIo<T, decltype(chunk)> io{chunk, rows, part_strides, scalars};
      kRecipe(io);
    });
    if (kSingleRow || --left == 0) return;
    unrolled<kOperands>([&](int i) TURNPIKE_LAMBDA { rows[i] += args.strides[i].row; });
  }
}

template <typename T, std::size_t kIndex>
HWY_NOINLINE void compiled_loop(const Program& /*program*/, const MapShape::Args& args) {
  run_rows<T, kIndex, false>(args);
}

// A short elementwise op takes a few nanoseconds, of which a loop over rows would be a fifth.
template <typename T, std::size_t kIndex>
void single_row(const MapShape& /*shape*/, const MapShape::Args& args) {
  run_rows<T, kIndex, true>(args);
}

template <std::size_t... kIndices>
constexpr std::array<ProgramLoop, kCompiled> float_loops(
    std::index_sequence<kIndices...> /*indices*/) {
  return {compiled_loop<float, kIndices>...};
}

ProgramLoop loop_for(const Program& program) {
  static constexpr auto kLoops = float_loops(std::make_index_sequence<kCompiled>());
  return program.compiled == Program::kInterpreted
             ? interpret
             : kLoops[static_cast<std::size_t>(program.compiled)];
}

template <ProgramLoop kLoop>
void map(const MapShape& shape, const MapShape::Args& args) {
  kLoop(shape.program, args);
}

// Null for float64 on a target that has none, as ARMv7's NEON.
template <std::size_t kIndex = 0>
HWY_INLINE KernelFn<MapShape> map_for(const MapShape& shape) {
  if constexpr (kIndex == kCompiled) {
    return interpret_map;
  } else {
    if (shape.program.compiled != static_cast<int>(kIndex)) return map_for<kIndex + 1>(shape);
    if constexpr (kIsElementwise<kIndex>) {
      if (!shape.f64 && !shape.has_rows()) return single_row<float, kIndex>;
      if constexpr (HWY_HAVE_FLOAT64 != 0 && std::get<kIndex>(kCompiledRecipes).has_f64()) {
        if (shape.f64) return map<compiled_loop<double, kIndex>>;
      }
    }
    if (!shape.f64) return map<compiled_loop<float, kIndex>>;
    return nullptr;
  }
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
