// Compiles a loop for each kind of step, and for each activation.
#include "hwy_kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hwy_kernels/steps.cc"
#include <hwy/foreach_target.h>

#include "hwy_kernels/bundle-inl.h"
#include "hwy_kernels/steps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {
namespace steps {

using Round = Bundle<kRoundVectors>;

// What functions-inl.h asks of a backend.
HWY_INLINE Round constant_bits(const Round& /*like*/, std::int32_t bits) {
  return bundle_of<kRoundVectors>([&](int) TURNPIKE_LAMBDA { return int_constant(bits); });
}
HWY_INLINE Vec bit_and(Vec a, Vec b) { return hn::And(a, b); }
HWY_INLINE Vec bit_xor(Vec a, Vec b) { return hn::Xor(a, b); }
HWY_INLINE Mask equal(Vec a, Vec b) { return hn::Eq(a, b); }
HWY_INLINE Vec int_to_float(Vec x) { return hn::ConvertTo(kD, as_ints(x)); }
HWY_INLINE Vec sign_from_low_bit(Vec x) {
  return hn::BitCast(kD, hn::ShiftLeft<31>(hn::BitCast(hn::RebindToUnsigned<D>(), x)));
}
HWY_INLINE Vec round_to_even(Vec x) {
  if constexpr (kIsa != Isa::scalar && !HWY_ARCH_ARM_V7) return hn::Round(x);
  // The fallback's Round takes the float below 1/2 to 1. From 2^23 on, all floats are integers.
  const Vec large = constant(x, 0x1p23f);
  return select(less(absolute(x), large), hn::CopySignToAbs(absolute(x) + large - large, x), x);
}
TURNPIKE_BUNDLED_1(int_to_float)
TURNPIKE_BUNDLED_1(round_to_even)
TURNPIKE_BUNDLED_1(sign_from_low_bit)
TURNPIKE_BUNDLED_2(bit_and)
TURNPIKE_BUNDLED_2(bit_xor)
TURNPIKE_BUNDLED_2(equal)

HWY_INLINE Round apply(const Function& f, Round x) {
  return f.kind == ActivationKind::sigmoid ? gate_sigmoid(x) : gate_tanh(x);
}

#include "contract/functions-inl.h"
#include "contract/program-inl.h"

template <Opcode kOp, ActivationKind kKind = ActivationKind::identity>
void loop(const Step& step, const Source* slots, float* to, Index floats) {
  // Local copies, which the stores cannot alias, stay in registers.
  const Function f = {kKind, step.function.alpha, step.function.beta};
  Source from[3] = {};
  unrolled<arity(kOp)>([&](int n) TURNPIKE_LAMBDA { from[n] = slots[step.from[n]]; });
  const auto read = [&](int n) TURNPIKE_LAMBDA {
    return bundle_of<kRoundVectors>([&](int v) TURNPIKE_LAMBDA {
      return n < arity(kOp) ? hn::LoadU(kD, from[n].values + v * kLanes) : hn::Zero(kD);
    });
  };
  const float* const end = to + floats;
  do {
    const Round result = compute(kOp, f, read(0), read(1), read(2));
    unrolled<kRoundVectors>([&](int v)
                                TURNPIKE_LAMBDA { hn::StoreU(result.v[v], kD, to + v * kLanes); });
    unrolled<arity(kOp)>([&](int n) TURNPIKE_LAMBDA { from[n].values += from[n].advance; });
    to += kRound;
  } while (to != end);
}

// The loop of a store copies. Steps that read no slot have none.
template <int kPlace>
constexpr StepLoop loop_at() {
  if constexpr (kPlace < kOpcodes) {
    constexpr auto kOp = static_cast<Opcode>(kPlace);
    if constexpr (arity(kOp) == 0 || kOp == Opcode::activate || kOp == Opcode::gate) {
      return nullptr;
    } else {
      return loop<kOp>;
    }
  } else {
    constexpr auto kKind = static_cast<ActivationKind>((kPlace - kOpcodes) % kActivationKinds);
    constexpr bool kIsGate = kPlace >= kOpcodes + kActivationKinds &&
                             (kKind == ActivationKind::sigmoid || kKind == ActivationKind::tanh);
    return loop < kIsGate ? Opcode::gate : Opcode::activate, kKind > ;
  }
}

template <int... kPlaces>
constexpr auto all_loops(std::integer_sequence<int, kPlaces...> /*places*/) {
  return std::array{loop_at<kPlaces>()...};
}

}  // namespace steps

constinit const std::array<StepLoop, kOpcodes + 2 * kActivationKinds> kStepLoops =
    steps::all_loops(std::make_integer_sequence<int, kOpcodes + 2 * kActivationKinds>());

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
