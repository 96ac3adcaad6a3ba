// Which of two taps a max window keeps. Included like math-inl.h; the backend also defines
// not_less_or_equal, is_number, less_int, and both, either and but_not on masks.

// Strictly larger, where NaN is above all numbers and equal to itself.
template <typename V>
TURNPIKE_INLINE auto is_above(const V& a, const V& b) {
  return both(not_less_or_equal(a, b), is_number(b));
}

// For taps that may come in any order: of equals, the lower code wins.
template <typename V>
TURNPIKE_INLINE auto is_preferred(const V& a, const V& a_code, const V& b, const V& b_code) {
  const auto earlier = but_not(less_int(a_code, b_code), is_above(b, a));
  return either(is_above(a, b), earlier);
}
