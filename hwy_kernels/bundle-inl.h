// Several vectors that a recipe treats as one. A recipe is a long chain of latencies, and a CPU
// looks too little ahead to overlap many of them by itself. Evaluated on a bundle, it comes out
// with the instructions of the vectors interleaved.
#if defined(TURNPIKE_HWY_BUNDLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_BUNDLE_INL_H_
#undef TURNPIKE_HWY_BUNDLE_INL_H_
#else
#define TURNPIKE_HWY_BUNDLE_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

template <int kCount, typename T = Vec>
struct Bundle {
  T v[kCount];
};

// The bundle of make(0), make(1), ...
template <int kCount, typename Make>
HWY_INLINE auto bundle_of(const Make& make) {
  // Without the braces, NEON's vectors would need a constructor that lacks the target's attributes.
  Bundle<kCount, decltype(make(0))> result = {};
  unrolled<kCount>([&](int i) TURNPIKE_LAMBDA { result.v[i] = make(i); });
  return result;
}

template <int kCount>
HWY_INLINE Bundle<kCount> constant(const Bundle<kCount>& /*like*/, float value) {
  return bundle_of<kCount>([&](int) TURNPIKE_LAMBDA { return hn::Set(kD, value); });
}
template <int kCount>
HWY_INLINE Bundle<kCount> operator+(Bundle<kCount> a, Bundle<kCount> b) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return a.v[i] + b.v[i]; });
}
template <int kCount>
HWY_INLINE Bundle<kCount> operator-(Bundle<kCount> a, Bundle<kCount> b) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return a.v[i] - b.v[i]; });
}
template <int kCount>
HWY_INLINE Bundle<kCount> operator*(Bundle<kCount> a, Bundle<kCount> b) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return a.v[i] * b.v[i]; });
}
template <int kCount>
HWY_INLINE Bundle<kCount> select(Bundle<kCount, Mask> mask, Bundle<kCount> yes, Bundle<kCount> no) {
  return bundle_of<kCount>([&](int i)
                               TURNPIKE_LAMBDA { return select(mask.v[i], yes.v[i], no.v[i]); });
}

// These overload a function of one, two or three vectors for bundles.
#ifndef TURNPIKE_BUNDLED_1
#define TURNPIKE_BUNDLED_1(f)                                                   \
  template <int kCount, typename T>                                             \
  HWY_INLINE auto f(Bundle<kCount, T> a) {                                      \
    return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return f(a.v[i]); }); \
  }
#define TURNPIKE_BUNDLED_2(f)                                                           \
  template <int kCount, typename T>                                                     \
  HWY_INLINE auto f(Bundle<kCount, T> a, Bundle<kCount, T> b) {                         \
    return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return f(a.v[i], b.v[i]); }); \
  }
#define TURNPIKE_BUNDLED_3(f)                                                                   \
  template <int kCount, typename T>                                                             \
  HWY_INLINE auto f(Bundle<kCount, T> a, Bundle<kCount, T> b, Bundle<kCount, T> c) {            \
    return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return f(a.v[i], b.v[i], c.v[i]); }); \
  }
#endif

TURNPIKE_BUNDLED_1(absolute)
TURNPIKE_BUNDLED_1(exponent_from_low_bits)
TURNPIKE_BUNDLED_1(is_number)
TURNPIKE_BUNDLED_1(round_down)
TURNPIKE_BUNDLED_1(square_root)
TURNPIKE_BUNDLED_1(to_mask)
TURNPIKE_BUNDLED_1(to_slot)
TURNPIKE_BUNDLED_2(add_int)
TURNPIKE_BUNDLED_2(at_least)
TURNPIKE_BUNDLED_2(at_most)
TURNPIKE_BUNDLED_2(both)
TURNPIKE_BUNDLED_2(but_not)
TURNPIKE_BUNDLED_2(divide)
TURNPIKE_BUNDLED_2(either)
TURNPIKE_BUNDLED_2(less)
TURNPIKE_BUNDLED_2(less_or_equal)
TURNPIKE_BUNDLED_2(maximum)
TURNPIKE_BUNDLED_2(times_one_plus)
TURNPIKE_BUNDLED_3(mul_add)
TURNPIKE_BUNDLED_3(mul_sub)
TURNPIKE_BUNDLED_3(neg_mul_add)

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
