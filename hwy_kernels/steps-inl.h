// The loops of the interpreter: each takes some vectors through one step of a program.
#if defined(TURNPIKE_HWY_STEPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_STEPS_INL_H_
#undef TURNPIKE_HWY_STEPS_INL_H_
#else
#define TURNPIKE_HWY_STEPS_INL_H_
#endif

#include "hwy_kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// A round of a loop takes this many vectors, whose latencies then overlap.
inline constexpr int kRoundVectors = 2;
inline constexpr Index kRound = kRoundVectors * kLanes;

// Where the values of a slot are. A uniform slot has one round of values, which serves every round.
struct Source {
  const float* values;
  Index advance;  // for each round: kRound, or 0 if it is uniform
};

// Writes `floats` results, a positive multiple of kRound. `slots` is indexed by the step's `from`.
using StepLoop = void (*)(const Step& step, const Source* slots, float* to, Index floats);

// A loop for each opcode, then for each activation, and then for each as a gate.
extern const std::array<StepLoop, kOpcodes + 2 * kActivationKinds> kStepLoops;

HWY_INLINE StepLoop loop_of(const Step& step) {
  const int first = step.op == Opcode::activate ? kOpcodes
                    : step.op == Opcode::gate   ? kOpcodes + kActivationKinds
                                                : static_cast<int>(step.op);
  return kStepLoops[first + static_cast<int>(step.function.kind)];
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
