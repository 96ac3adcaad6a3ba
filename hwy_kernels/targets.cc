// Which targets this build has, and their vector units.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/targets.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/vector-inl.h"

namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {
constexpr VectorUnit kUnit = {kLanes, kRegisters};
}

#if HWY_ONCE
// Unlike a warning, a message does not stop a build with -Werror.
#if !(HWY_TARGETS & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | TURNPIKE_HWY_NEON))
#pragma message("Turnpike is built without SIMD, and will be slow. See its docs/building.md.")
#elif HWY_ARCH_X86_64 && (~HWY_TARGETS & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3))
#pragma message("Turnpike is built without some of SSE4, AVX2 and AVX-512. See docs/building.md.")
#endif

namespace turnpike::detail::hwy_kernels {

bool is_compiled(Isa isa) { return TURNPIKE_FOR_ISA(isa, kUnit) != nullptr; }

VectorUnit vector_unit(Isa isa) { return *TURNPIKE_FOR_ISA(isa, kUnit); }

}  // namespace turnpike::detail::hwy_kernels
#endif
