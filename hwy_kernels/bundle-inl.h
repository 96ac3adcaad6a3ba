// Several vectors that a recipe treats as one. A recipe is a long chain of latencies, and a CPU
// looks too little ahead to overlap many of them by itself. Evaluated on a bundle, it comes out
// with the instructions of the vectors interleaved. Only what exp needs is here.
#if defined(TURNPIKE_HWY_BUNDLE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_BUNDLE_INL_H_
#undef TURNPIKE_HWY_BUNDLE_INL_H_
#else
#define TURNPIKE_HWY_BUNDLE_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

template <int kCount>
struct Bundle {
  Vec v[kCount];
};

// The bundle of make(0), make(1), ...
template <int kCount, typename Make>
HWY_INLINE Bundle<kCount> bundle_of(const Make& make) {
  Bundle<kCount> result = {};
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
HWY_INLINE Bundle<kCount> operator*(Bundle<kCount> a, Bundle<kCount> b) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return a.v[i] * b.v[i]; });
}
template <int kCount>
HWY_INLINE Bundle<kCount> mul_add(Bundle<kCount> a, Bundle<kCount> b, Bundle<kCount> c) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return mul_add(a.v[i], b.v[i], c.v[i]); });
}
template <int kCount>
HWY_INLINE Bundle<kCount> at_least(Bundle<kCount> x, Bundle<kCount> bound) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return at_least(x.v[i], bound.v[i]); });
}
template <int kCount>
HWY_INLINE Bundle<kCount> at_most(Bundle<kCount> x, Bundle<kCount> bound) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return at_most(x.v[i], bound.v[i]); });
}
template <int kCount>
HWY_INLINE Bundle<kCount> round_down(Bundle<kCount> x) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return round_down(x.v[i]); });
}
template <int kCount>
HWY_INLINE Bundle<kCount> exponent_from_low_bits(Bundle<kCount> x) {
  return bundle_of<kCount>([&](int i) TURNPIKE_LAMBDA { return exponent_from_low_bits(x.v[i]); });
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
