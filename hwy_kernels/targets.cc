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
namespace turnpike::detail::hwy_kernels {

bool is_compiled(Isa isa) { return TURNPIKE_FOR_ISA(isa, kUnit) != nullptr; }

VectorUnit vector_unit(Isa isa) { return *TURNPIKE_FOR_ISA(isa, kUnit); }

}  // namespace turnpike::detail::hwy_kernels
#endif
