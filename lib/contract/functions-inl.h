// The functions that only programs use. Included after math-inl.h, and in the same way. The backend
// also defines:
//   constant_bits(like, i)   the bits of the integer i in every lane
//   bit_and, bit_xor         on the bits
//   add_int, int_to_float    on the bits, as signed integers
//   sign_from_low_bit(x)     the bits of x, shifted left by 31
//   equal, both, but_not     a comparison, and two ways to combine them
//   round_to_even(x)

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <typename V>
TURNPIKE_INLINE V negate(V x) {
  const V bit = constant(x, -0.0f);
  return bit_xor(std::move(x), bit);
}

// -0 or 0.
template <typename V>
TURNPIKE_INLINE V sign_bit(const V& x) {
  return bit_and(x, constant(x, -0.0f));
}

// Zeros and NaN stay as they are.
template <typename V>
TURNPIKE_INLINE V sign(V x) {
  return select(less(constant(x, 0), absolute(x)), bit_xor(sign_bit(x), constant(x, 1)), x);
}

// NaN if either is.
template <typename V>
TURNPIKE_INLINE V minimum(V a, V b) {
  return select(is_number(a), at_most(std::move(b), a), a);
}

// Splits x into 2^n m, with m in [3/4, 3/2). Leaves m in x and returns n, which is -infinity for 0
// and infinity for infinity. For NaN and below 0, n or m is NaN. A backend may overload it.
template <typename V>
TURNPIKE_INLINE V split_exponent(V& x) {
  constexpr std::int32_t kThreeQuarters = std::bit_cast<std::int32_t>(0.75f);
  constexpr std::int32_t kMantissa = (1 << 23) - 1;
  // What to add to the exponent in the bits: -23 for a subnormal number, which is scaled first.
  V n = select(less(x, constant(x, 0)), constant(x, kNan), constant(x, -23));
  n = select(equal(x, constant(x, 0)), constant(x, -kInfinity), n);
  {
    const auto is_small = less(x, constant(x, std::numeric_limits<float>::min()));
    n = select(is_small, n, select(less(x, constant(x, kInfinity)), constant(x, 0), x));
    x = select(is_small, x * constant(x, 0x1p23f), x);
  }
  x = add_int(x, constant_bits(x, -kThreeQuarters));
  n = mul_add(int_to_float(bit_and(x, constant_bits(x, ~kMantissa))), constant(x, 0x1p-23f), n);
  x = add_int(bit_and(x, constant_bits(x, kMantissa)), constant(x, 0.75f));
  return n;
}

// Within 4 ULP. The polynomial is (log(1 + f) - f) / f^2.
template <typename V>
TURNPIKE_INLINE V log(V x) {
  const V n = split_exponent(x);
  x = x - constant(x, 1);
  x = mul_add(polynomial(x, -0.500000596f, 0.333335489f, -0.249934942f, 0.199771047f, -0.168220863f,
                         0.149830446f, -0.120700352f, 0.054173369f) *
                  x,
              x, x);
  return mul_add(n, constant(x, kLn2), x);
}

// The leading 12 bits. The product of two such numbers is exact without a fused multiply.
template <typename V>
TURNPIKE_INLINE V leading_half(const V& x) {
  return bit_and(x, constant_bits(x, -(1 << 12)));
}

// y log(x), for x >= 0 and a finite y. The product can reach 88, where float32 has nothing to spare
// for pow's bound, so the logarithm is kept in two parts, and the product is rounded only once.
template <typename V>
TURNPIKE_INLINE V times_log(const V& y, V x) {
  V n = split_exponent(x);
  x = x - constant(x, 1);
  V low = polynomial(x, -0.5f, 0.333334506f, -0.250001043f, 0.199908212f, -0.166469872f,
                     0.144782528f, -0.131639972f, 0.104697376f, -0.0451212041f) *
          x;
  low = mul_add(low, x, n * constant(x, kLn2Low));
  n = n * constant(x, kLn2High);
  const V high = leading_half(n + x + low);
  low = (n - high + x + low) * y;
  x = leading_half(y);
  x = mul_add(x, high, mul_add(y - x, high, low));
  // An infinite n has turned into NaN on the way.
  return select(less(absolute(n), constant(x, kInfinity)), x, n * y);
}

// Within 1e-5, relative, with C's special cases; subnormal results are 0.
template <typename V>
TURNPIKE_INLINE V pow(V x, V y) {
  // By here y is even, and every power of a base other than 1 and -1 is 0 or infinite.
  y = clamp(y, -0x1p40f, 0x1p40f);
  V power = exp(times_log(y, absolute(x)));
  // The distance from y to an even number is exact: 0 if it is even, and 1 if it is odd.
  const V distance = absolute(mul_add(round_to_even(y * constant(x, 0.5f)), constant(x, -2), y));
  power = select(equal(distance, constant(x, 1)), bit_xor(power, sign_bit(x)), power);
  power = select(but_not(both(less(x, constant(x, 0)), less(constant(x, -kInfinity), x)),
                         equal(round_to_even(distance), distance)),
                 constant(x, kNan), power);
  return select(either(equal(x, constant(x, 1)), equal(y, constant(x, 0))), constant(x, 1), power);
}

// Within 4 ULP, and in [-1, 1]. The eighth root of 1 - erf is smooth enough for one polynomial:
// with that as 1 - v / 8, each of three steps squares it, without the cancellation near 0.
template <typename V>
TURNPIKE_INLINE V erf(V x) {
  V v = at_most(absolute(x), constant(x, 4));
  v = polynomial(v, 1.12837911f, 0.557046235f, 0.0166801661f, -0.0526031554f, -0.00166342745f,
                 0.00423207972f, -0.000757407048f, 4.47127095e-05f) *
      v;
  v = mul_add(v * constant(x, -1.0f / 16), v, v);
  v = mul_add(v * constant(x, -1.0f / 8), v, v);
  v = mul_add(v * constant(x, -1.0f / 4), v, v);
  return bit_xor(v, sign_bit(x));
}

// Within 4 ULP. Above 1, atan(a) is pi / 2 - atan(1 / a).
template <typename V>
TURNPIKE_INLINE V atan(V x) {
  const V a = absolute(x);
  V t = divide(at_most(a, constant(x, 1)), at_least(a, constant(x, 1)));
  {
    const V square = t * t;
    t = mul_add(polynomial(square, -0.333331525f, 0.199937686f, -0.142110243f, 0.106658928f,
                           -0.0755199343f, 0.0432094261f, -0.0163665209f, 0.00292035984f) *
                    square,
                t, t);
  }
  t = select(less(constant(x, 1), a), constant(x, 1.57079633f) - t, t);
  return bit_xor(t, sign_bit(x));
}

// Adding this to a number below 2^22 rounds it to an integer, whose lowest bit becomes the sum's.
inline constexpr float kRoundingShift = 12582912.0f;
inline constexpr float kOneOverPi = 0.318309886f;

// sin(x - n pi), for a difference within pi / 2, and negated if `shifted` is odd. The first two
// parts of pi have 8 and 11 significant bits, so up to x = 1e4 their products with n are exact.
template <typename V>
TURNPIKE_INLINE V sine_past(V x, V n, const V& shifted) {
  x = mul_add(n, constant(x, -3.140625f), x);
  x = mul_add(n, constant(x, -2029 * 0x1p-21f), x);
  x = bit_xor(mul_add(n, constant(x, -1.50995799e-07f), x), sign_from_low_bit(shifted));
  n = x * x;
  n = polynomial(n, -0.166666597f, 0.00833306834f, -0.00019809659f, 2.6057487e-06f) * n;
  return clamp(mul_add(n, x, x), -1, 1);
}

// These two are within 2e-7 up to 1e4, and in [-1, 1] for every finite x.
template <typename V>
TURNPIKE_INLINE V sin(V x) {
  const V shifted = mul_add(x, constant(x, kOneOverPi), constant(x, kRoundingShift));
  return sine_past(std::move(x), shifted - constant(shifted, kRoundingShift), shifted);
}

template <typename V>
TURNPIKE_INLINE V cos(V x) {
  const V shifted =
      mul_add(x, constant(x, kOneOverPi), constant(x, 0.5f)) + constant(x, kRoundingShift);
  V n = shifted - constant(x, kRoundingShift) - constant(x, 0.5f);
  return sine_past(std::move(x), std::move(n), shifted);
}
