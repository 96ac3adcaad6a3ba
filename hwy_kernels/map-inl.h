// How other kernels run a program.
#if defined(TURNPIKE_HWY_MAP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_MAP_INL_H_
#undef TURNPIKE_HWY_MAP_INL_H_
#else
#define TURNPIKE_HWY_MAP_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// The loop that runs a float32 program: a compiled one, or the interpreter. Only the interpreter
// reads the program.
using ProgramLoop = void (*)(const Program& program, const MapShape::Args& args);
ProgramLoop loop_for(const Program& program);

void interpret(const Program& program, const MapShape::Args& args);
// The same as a kernel of its own, which may take more of the stack.
void interpret_map(const MapShape& shape, const MapShape::Args& args);

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
