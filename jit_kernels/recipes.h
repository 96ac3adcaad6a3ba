// Emits the shared recipes: on these vectors, evaluating a recipe writes its instructions.
#pragma once

#include <limits>
#include <utility>

#include "contract/matrix.h"
#include "contract/pool.h"
#include "contract/program.h"
#include "jit_kernels/emitter.h"

// Here a recipe is a generator, which runs once: small code matters more than inlining.
#pragma push_macro("TURNPIKE_INLINE")
#undef TURNPIKE_INLINE
#define TURNPIKE_INLINE inline

namespace turnpike::detail::jit_kernels {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline Vec binary(Op op, Vec& a, Vec& b) {
  Emitter& e = a.emitter();
  return e.binary(op, std::move(a), std::move(b));
}
inline Vec unary(UnaryOp op, Vec& a) {
  Emitter& e = a.emitter();
  return e.unary(op, std::move(a));
}
inline Vec compare(Compare how, Vec a, Vec b) {
  Emitter& e = a.emitter();
  return e.compare(how, std::move(a), std::move(b));
}

inline Vec constant(const Vec& like, float value) { return like.emitter().constant(value); }
inline Vec operator+(Vec a, Vec b) { return binary(Op::add, a, b); }
inline Vec operator-(Vec a, Vec b) { return binary(Op::sub, a, b); }
inline Vec operator*(Vec a, Vec b) { return binary(Op::mul, a, b); }
inline Vec divide(Vec a, Vec b) { return binary(Op::div, a, b); }
// min and max give their second operand if either is NaN.
inline Vec at_least(Vec x, Vec bound) { return binary(Op::max, bound, x); }
inline Vec at_most(Vec x, Vec bound) { return binary(Op::min, bound, x); }
inline Vec square_root(Vec x) { return unary(UnaryOp::sqrt, x); }
inline Vec round_down(Vec x) { return unary(UnaryOp::floor, x); }
inline Vec exponent_from_low_bits(Vec x) { return unary(UnaryOp::shift_to_exponent, x); }
inline Vec less(Vec a, Vec b) { return compare(Compare::less, std::move(a), std::move(b)); }
inline Vec less_or_equal(Vec a, Vec b) {
  return compare(Compare::less_or_equal, std::move(a), std::move(b));
}

inline Vec absolute(Vec x) {
  Vec all_but_sign = x.emitter().constant_int(std::numeric_limits<std::int32_t>::max());
  return binary(Op::bit_and, x, all_but_sign);
}
inline Vec mul_add(Vec a, Vec b, Vec c) {
  Emitter& e = a.emitter();
  return e.mul_add(std::move(a), std::move(b), std::move(c));
}
inline Vec mul_sub(Vec a, Vec b, Vec c) {
  Emitter& e = a.emitter();
  return e.mul_add(std::move(a), std::move(b), std::move(c), Op::sub);
}
inline Vec neg_mul_add(Vec a, Vec b, Vec c) {
  Emitter& e = a.emitter();
  return e.neg_mul_add(std::move(a), std::move(b), std::move(c));
}
inline Vec times_one_plus(const Vec& s, const Vec& x) {
  return s.emitter().has_fma() ? mul_add(s, x, s) : (x + constant(x, 1)) * s;
}
inline Vec maximum(Vec a, Vec b) {
  Emitter& e = a.emitter();
  return e.maximum(std::move(a), std::move(b));
}
inline Vec select(Vec mask, Vec yes, Vec no) {
  Emitter& e = mask.emitter();
  return e.select(std::move(mask), std::move(yes), std::move(no));
}

inline Vec to_slot(Vec mask) { return mask; }
inline Vec to_mask(Vec x) { return x; }
inline Vec to_high_half(Vec x) { return unary(UnaryOp::shift_to_high_half, x); }
inline Vec high_half(Vec x) {
  Vec bits = x.emitter().constant_int(-0x10000);
  return binary(Op::bit_and, x, bits);
}

inline Vec add_int(Vec a, Vec b) { return binary(Op::add_int, a, b); }
inline Vec less_int(Vec a, Vec b) {
  return compare(Compare::greater_int, std::move(b), std::move(a));
}
inline Vec equal_int(Vec a, Vec b) {
  return compare(Compare::equal_int, std::move(a), std::move(b));
}
inline Vec is_number(const Vec& x) { return compare(Compare::ordered, x, x); }
inline Vec not_less_or_equal(Vec a, Vec b) {
  return compare(Compare::not_less_or_equal, std::move(a), std::move(b));
}
inline Vec both(Vec a, Vec b) { return binary(Op::bit_and, a, b); }
inline Vec either(Vec a, Vec b) { return binary(Op::bit_or, a, b); }
inline Vec but_not(Vec a, Vec b) { return binary(Op::and_not, b, a); }

#include "contract/math-inl.h"
#include "contract/pool-inl.h"
#include "contract/sums-inl.h"

inline Vec code_constant(Emitter& e, Index code) {
  return e.constant_int(static_cast<std::int32_t>(code));
}

// take(), for a value and a code that keep their registers through a loop.
inline void take_in_place(Reducer reducer, Vec& value, Vec& code, PoolTap<Vec> tap) {
  Emitter& e = value.emitter();
  e.update(value, [&](Vec v) {
    e.update(code, [&](Vec c) {
      take(reducer, 1, v, c, std::move(tap));
      return c;
    });
    return v;
  });
}

inline Vec split_power_of_two(Vec& x, float factor, float highest) {
  Emitter& e = x.emitter();
  if (!e.has_exponent_ops()) return split_power_of_two<Vec>(x, factor, highest);
  // These take any input, infinities too, so the fraction waits for no clamp.
  Vec n = std::move(x) * e.constant(factor);
  x = e.unary(UnaryOp::fraction, n);
  n = e.unary(UnaryOp::round, std::move(n));
  if (highest < 128) n = e.binary(Op::min, std::move(n), e.constant(highest));
  return e.binary(Op::times_power_of_two, e.constant(1), std::move(n));
}

inline Vec apply(const Function& f, Vec x) {
  if (f.kind == ActivationKind::sigmoid) return gate_sigmoid(std::move(x));
  if (f.kind == ActivationKind::tanh) return gate_tanh(std::move(x));
  return activate(f, std::move(x));
}

#include "contract/cell-inl.h"
#include "contract/weights-inl.h"

}  // namespace turnpike::detail::jit_kernels

#pragma pop_macro("TURNPIKE_INLINE")
