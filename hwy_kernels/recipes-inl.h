// Evaluates the shared recipes on Highway vectors.
#if defined(TURNPIKE_HWY_RECIPES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_RECIPES_INL_H_
#undef TURNPIKE_HWY_RECIPES_INL_H_
#else
#define TURNPIKE_HWY_RECIPES_INL_H_
#endif

#include "contract/sums.h"
#include "hwy_kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

template <typename V>
HWY_INLINE V constant(const V& /*like*/, float value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}
template <typename V>
HWY_INLINE V mul_add(V a, V b, V c) {
  return hn::MulAdd(a, b, c);
}
template <typename V>
HWY_INLINE V mul_sub(V a, V b, V c) {
  return hn::MulSub(a, b, c);
}
HWY_INLINE Vec neg_mul_add(Vec a, Vec b, Vec c) { return hn::NegMulAdd(a, b, c); }
template <typename V>
HWY_INLINE auto less(V a, V b) {
  return hn::Lt(a, b);
}
template <typename V>
HWY_INLINE auto less_or_equal(V a, V b) {
  return hn::Le(a, b);
}
template <typename Mask, typename V>
HWY_INLINE V select(Mask mask, V yes, V no) {
  return hn::IfThenElse(mask, yes, no);
}
HWY_INLINE Vec times_one_plus(Vec s, Vec x) {
  constexpr bool kFuses = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
  return kFuses ? mul_add(s, x, s) : (x + constant(x, 1)) * s;
}
HWY_INLINE Vec absolute(Vec x) { return hn::Abs(x); }
HWY_INLINE Vec round_down(Vec x) { return hn::Floor(x); }

// x86 returns the second operand of Min and Max if either is NaN. Other targets drop the NaN.
inline constexpr bool kMaxKeepsSecond = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4;

template <typename V>
HWY_INLINE V at_least(V x, V bound) {
  if constexpr (kMaxKeepsSecond) return hn::Max(bound, x);
  return select(less(x, bound), bound, x);
}
template <typename V>
HWY_INLINE V at_most(V x, V bound) {
  if constexpr (kMaxKeepsSecond) return hn::Min(bound, x);
  return select(less(bound, x), bound, x);
}

// NaN if either is.
HWY_INLINE Vec maximum(Vec a, Vec b) {
  if constexpr (kMaxKeepsSecond && HWY_TARGET != HWY_AVX3) {
    return hn::Or(hn::Max(a, b), hn::VecFromMask(kD, hn::IsNaN(a)));  // all ones is a NaN
  }
  return select(hn::Eq(a, a), at_least(b, a), a);
}

// ARMv7's NEON only estimates quotients and roots, and Highway 1.2's emulated vectors give 0 for a
// division by 0. There each lane goes through the scalar unit.
#if HWY_ARCH_ARM_V7 || HWY_TARGET == HWY_EMU128
HWY_INLINE Vec divide(Vec a, Vec b) {
  HWY_ALIGN float lanes[2][kLanes];
  hn::Store(a, kD, lanes[0]);
  hn::Store(b, kD, lanes[1]);
  for (Index i = 0; i < kLanes; ++i) lanes[0][i] /= lanes[1][i];
  return hn::Load(kD, lanes[0]);
}
HWY_INLINE Vec square_root(Vec x) {
  HWY_ALIGN float lanes[kLanes];
  hn::Store(x, kD, lanes);
  for (float& lane : lanes) lane = std::sqrt(lane);
  return hn::Load(kD, lanes);
}
#else
HWY_INLINE Vec divide(Vec a, Vec b) { return hn::Div(a, b); }
HWY_INLINE Vec square_root(Vec x) { return hn::Sqrt(x); }
#endif

HWY_INLINE Vec exponent_from_low_bits(Vec x) {
  return hn::BitCast(kD, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), x)));
}

// Integers travel in float vectors, so that one select serves both.
using DInt = hn::RebindToSigned<D>;
using Mask = hn::Mask<D>;
inline constexpr DInt kDInt;
HWY_INLINE hn::Vec<DInt> as_ints(Vec x) { return hn::BitCast(kDInt, x); }
HWY_INLINE Vec int_constant(Index value) {
  return hn::BitCast(kD, hn::Set(kDInt, static_cast<std::int32_t>(value)));
}
HWY_INLINE Vec add_int(Vec a, Vec b) { return hn::BitCast(kD, hn::Add(as_ints(a), as_ints(b))); }
HWY_INLINE Mask less_int(Vec a, Vec b) {
  return hn::RebindMask(kD, hn::Lt(as_ints(a), as_ints(b)));
}
HWY_INLINE Mask equal_int(Vec a, Vec b) {
  return hn::RebindMask(kD, hn::Eq(as_ints(a), as_ints(b)));
}

HWY_INLINE Mask is_number(Vec x) { return hn::Eq(x, x); }
HWY_INLINE Mask not_less_or_equal(Vec a, Vec b) { return hn::Not(hn::Le(a, b)); }
HWY_INLINE Mask both(Mask a, Mask b) { return hn::And(a, b); }
HWY_INLINE Mask either(Mask a, Mask b) { return hn::Or(a, b); }
HWY_INLINE Mask but_not(Mask a, Mask b) { return hn::AndNot(b, a); }

HWY_INLINE Vec to_slot(Mask mask) { return hn::VecFromMask(kD, mask); }
HWY_INLINE Mask to_mask(Vec x) { return hn::MaskFromVec(x); }
HWY_INLINE Vec to_high_half(Vec x) { return hn::BitCast(kD, hn::ShiftLeft<16>(as_ints(x))); }
HWY_INLINE Vec high_half(Vec x) { return hn::And(x, int_constant(-0x10000)); }

// Combines all lanes, and leaves the result in each.
HWY_INLINE Vec sum_of_lanes(Vec x) { return hn::SumOfLanes(kD, x); }
HWY_INLINE Vec maximum_of_lanes(Vec x) {
  // The fallback's MaxOfLanes starts from the lowest finite float.
  if (HWY_TARGET == HWY_EMU128 && hn::AllTrue(kD, hn::Eq(x, hn::Set(kD, -kInfinity)))) return x;
  return hn::AllTrue(kD, is_number(x)) ? hn::MaxOfLanes(kD, x)
                                       : constant(x, std::numeric_limits<float>::quiet_NaN());
}

// The sum of term(chunk) over n floats.
template <typename Term>
HWY_INLINE float sum_over(Index n, const Term& term) {
  constexpr Index kBlock = kFoldChains * kLongestChain * kLanes;
  const auto sum = [&](Index begin, Index end) TURNPIKE_LAMBDA {
    return hn::GetLane(sum_of_lanes(
        fold(begin, end, 0, term, [](Vec a, Vec b) TURNPIKE_LAMBDA { return a + b; })));
  };
  if (n <= kBlock) [[likely]]
    return sum(0, n);
  double total = 0;
  for (Index begin = 0; begin < n; begin += kBlock)
    total += sum(begin, std::min(begin + kBlock, n));
  return static_cast<float>(total);
}

// Their maximum, in every lane.
template <typename Term>
HWY_INLINE Vec maximum_over(Index n, const Term& term) {
  return maximum_of_lanes(
      fold(0, n, -kInfinity, term, [](Vec a, Vec b) TURNPIKE_LAMBDA { return maximum(a, b); }));
}

#include "contract/math-inl.h"
#include "contract/sums-inl.h"

// carry(), for a total in aligned memory.
HWY_INLINE Vec carry_into(float* total, Vec chain) {
  Vec sum = hn::Load(kD, total);
  chain = carry(sum, chain);
  hn::Store(sum, kD, total);
  return chain;
}

// The rare activations stay out of line, to keep the library small.
inline HWY_NOINLINE void activate_in_place(const Function& f, float* x) {
  hn::Store(activate(f, hn::Load(kD, x)), kD, x);
}

HWY_INLINE Vec apply(const Function& f, Vec x) {
  if (f.kind == ActivationKind::sigmoid) return gate_sigmoid(x);
  if (f.kind == ActivationKind::tanh) return gate_tanh(x);
  HWY_ALIGN float lanes[kLanes];
  hn::Store(x, kD, lanes);
  activate_in_place(f, lanes);
  return hn::Load(kD, lanes);
}

#include "contract/cell-inl.h"

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
