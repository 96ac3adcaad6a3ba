// Activation recipes over an abstract vector V. Highway evaluates them and the JIT emits them.
//
// This file has no include guard: each backend includes it inside its own namespace, after it has
// defined the arithmetic operators and these functions for its V:
//   constant(like, c)          c in every lane
//   mul_add, mul_sub(a, b, c)  a * b + c and a * b - c, fused where the CPU can
//   neg_mul_add(a, b, c)       c - a * b, likewise
//   at_most(x, b), at_least    clamps that pass on a NaN in x
//   divide, absolute, square_root, round_down, less, select
//   exponent_from_low_bits(x)  the bits of x, shifted left by 23
//   times_one_plus(s, x)       s * (1 + x), with no step that underflows unless the result does
// The recipes need rounding to nearest, which runtime/float_mode.h sees to.
// A named V holds a JIT register until its scope ends, which is why the recipes are short.

// Adding this to a small number rounds it to an integer n and leaves n + 127 in the low bits.
inline constexpr float kExponentShift = 12582912.0f + 127.0f;
inline constexpr float kLog2E = 1.44269504f;
inline constexpr float kLn2 = 0.693147181f;
// kLn2High has 9 significant bits, so n * kLn2High is exact without a fused multiply.
inline constexpr float kLn2High = 0.693359375f;
inline constexpr float kLn2Low = -2.12194440e-4f;
// tanh(r) = r + kTanh3 r^3 + kTanh5 r^5 for |r| <= ln(2) / 4. All fits are minimax in relative
// error.
inline constexpr float kTanh3 = -0.333312646f;
inline constexpr float kTanh5 = 0.131102215f;

template <typename V>
TURNPIKE_INLINE V clamp(V x, float low, float high) {
  V bound = constant(x, low);
  x = at_least(std::move(x), std::move(bound));
  bound = constant(x, high);
  return at_most(std::move(x), std::move(bound));
}

template <typename V>
TURNPIKE_INLINE V relu(V x) {
  return at_least(x, constant(x, 0));
}

// Coefficients from the constant term up.
template <typename V, typename... Higher>
TURNPIKE_INLINE V polynomial(const V& x, float lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant(x, lowest);
  } else {
    return mul_add(polynomial(x, higher...), x, constant(x, lowest));
  }
}

// x - n ln(2), without the rounding error of the product.
template <typename V>
TURNPIKE_INLINE V minus_ln2_times(const V& x, const V& n) {
  return mul_add(n, constant(x, -kLn2Low), mul_add(n, constant(x, -kLn2High), x));
}

// Within 4 ULP; subnormal results are 0. Rounding n down, not to nearest, keeps every finite
// result's 2^n finite, and turns the two ends of the clamp into the bits of 0 and infinity.
template <typename V>
TURNPIKE_INLINE V exp(V x) {
  x = clamp(x, -88.0f, 89.0f);
  V n = round_down(x * constant(x, kLog2E));
  x = minus_ln2_times(x, n);
  n = exponent_from_low_bits(n + constant(x, kExponentShift));
  return polynomial(x, 1.0f, 0.999999804f, 0.500005825f, 0.166610127f, 0.0419150041f,
                    0.00779225625f, 0.00194877897f) *
         n;
}

template <typename V>
struct Fraction {
  V above;
  V below;
};

// With x = n ln(2) / 2 + r, s = 2^n and t = tanh(r), the addition
// theorem gives (s - 1 + (s + 1) t) / (s + 1 + (s - 1) t). Near 0 that is t itself.
template <typename V>
TURNPIKE_INLINE Fraction<V> tanh_fraction(V x) {
  x = clamp(std::move(x), -9.5f, 9.5f);
  V s = mul_add(x, constant(x, 2 * kLog2E), constant(x, kExponentShift));
  x = mul_add(s - constant(s, kExponentShift), constant(s, -kLn2 / 2), std::move(x));
  s = exponent_from_low_bits(std::move(s));
  V square = x * x;
  V factor = polynomial(square, kTanh3, kTanh5);
  square = std::move(square) * x;
  x = mul_add(std::move(factor), std::move(square), std::move(x));
  V below = s - constant(x, 1);
  s = std::move(s) + constant(x, 1);
  V above = mul_add(s, x, below);
  return {std::move(above), mul_add(std::move(below), std::move(x), std::move(s))};
}

// Within 4 ULP, and in [-1, 1].
template <typename V>
TURNPIKE_INLINE V tanh(V x) {
  Fraction<V> t = tanh_fraction(std::move(x));
  return divide(std::move(t.above), std::move(t.below));
}

// With x = n ln(2) + r, s = 2^n and t = tanh(r / 2), e^x is
// s (1 + t) / (1 - t), so one division gives e^x / (e^x + 1).
template <typename V>
TURNPIKE_INLINE Fraction<V> sigmoid_fraction(V x) {
  x = clamp(x, -88.0f, 18.0f);
  V s = mul_add(x, constant(x, kLog2E), constant(x, kExponentShift));
  x = minus_ln2_times(x, s - constant(x, kExponentShift));
  s = exponent_from_low_bits(s);
  x = polynomial(x * x, 0.5f, kTanh3 / 8, kTanh5 / 32) * x;
  s = times_one_plus(s, x);
  x = s + (constant(x, 1) - x);
  return {std::move(s), std::move(x)};
}

// Within 4 ULP, and in [0, 1].
template <typename V>
TURNPIKE_INLINE V sigmoid(V x) {
  Fraction<V> s = sigmoid_fraction(std::move(x));
  return divide(std::move(s.above), std::move(s.below));
}

// The divider bounds both functions, so their product takes only one division. Both denominators
// lie between 0.8 and 2^28, so nothing overflows, or underflows much before the result does.
template <typename V>
TURNPIKE_INLINE V tanh_times_sigmoid(V x, V y) {
  Fraction<V> t = tanh_fraction(std::move(x));
  Fraction<V> s = sigmoid_fraction(std::move(y));
  return divide(std::move(t.above) * std::move(s.above), std::move(t.below) * std::move(s.below));
}

// Splits factor * x into an integer n and a fraction within 1/2. Leaves the fraction in x and
// returns 2^n, for n up to `highest`; 2^128 is infinity. A backend may overload it.
template <typename V>
TURNPIKE_INLINE V split_power_of_two(V& x, float factor, float highest) {
  x = factor > 0 ? clamp(x, -127 / factor, highest / factor)
                 : clamp(x, highest / factor, -127 / factor);
  const V shifted = mul_add(x, constant(x, factor), constant(x, kExponentShift));
  x = mul_sub(x, constant(x, factor), shifted - constant(x, kExponentShift));
  return exponent_from_low_bits(shifted);
}

// Gates need only a small absolute error, and a small layer waits for their latency at every step.
// For |r| <= 1/2, 2^r is gate_quadratic(r, 1) / gate_quadratic(r, -1) within 4.4e-7, relative.
template <typename V>
TURNPIKE_INLINE V gate_quadratic(const V& r, float sign) {
  return mul_add(r + constant(r, sign * 8.67777443f), r, constant(r, 25.0389194f));
}

// 1 / (1 + e^-x): within 3e-7, and in [0, 1].
template <typename V>
TURNPIKE_INLINE V gate_sigmoid(V x) {
  const V scale = split_power_of_two(x, -kLog2E, 128);
  const V below = gate_quadratic(x, -1);
  return divide(below, mul_add(gate_quadratic(x, 1), scale, below));
}

// (e^2x - 1) / (e^2x + 1): within 3e-7, and in [-1, 1].
template <typename V>
TURNPIKE_INLINE V gate_tanh(V x) {
  const V scale = split_power_of_two(x, 2 * kLog2E, 32);
  const V below = gate_quadratic(x, -1);
  x = gate_quadratic(x, 1);
  return divide(mul_sub(x, scale, below), mul_add(x, scale, below));
}

// log(1 + u) for u in [0, 1], as 2 atanh(u / (2 + u)). Within 4e-7, relative.
template <typename V>
TURNPIKE_INLINE V log_one_plus(V u) {
  u = divide(u, u + constant(u, 2));
  return polynomial(u * u, 2.0f, 0.666664163f, 0.400215289f, 0.280017745f, 0.280121521f) * u;
}

// Within 1e-6, relative.
template <typename V>
TURNPIKE_INLINE V softplus(V x) {
  const V rest = log_one_plus(exp(constant(x, 0) - absolute(x)));
  return relu(x) + rest;
}

// e^x - 1 for x <= 0 as 2t / (1 - t) with t = tanh(x / 2), which does not cancel near 0.
template <typename V>
TURNPIKE_INLINE V exp_minus_one(V x) {
  x = tanh(x * constant(x, 0.5f));
  return divide(x + x, constant(x, 1) - x);
}

// Within 1e-6, relative.
template <typename V>
TURNPIKE_INLINE V elu(V x, float alpha) {
  const V negative = exp_minus_one(x) * constant(x, alpha);
  return select(less(x, constant(x, 0)), negative, x);
}

// The next four are x times a factor that falls to 0. Each bounds x where the factor has reached 0,
// since -infinity times 0 would be NaN.

// Within 5e-7, relative; below -87 the result may be 0.
template <typename V>
TURNPIKE_INLINE V silu(V x) {
  x = at_least(x, constant(x, -88.0f));
  return sigmoid(x) * x;
}

// Within 3e-7, relative: near -3, x + 3 is exact.
template <typename V>
TURNPIKE_INLINE V hard_swish(V x) {
  x = at_least(x, constant(x, -3));
  return at_most((x + constant(x, 3)) * constant(x, 1.0f / 6), constant(x, 1)) * x;
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. Within 2e-6, relative, from -3 up. Below
// that the rounding of u counts, up to 2e-5; below -9.9 the result may be 0.
template <typename V>
TURNPIKE_INLINE V gelu_tanh(V x) {
  x = at_least(x, constant(x, -11.0f));
  return sigmoid(polynomial(x * x, 1.59576912f, 0.0713548163f) * x) * x;
}

// relu(x) - a Q(a), where a = |x|, and Q is the tail of the normal distribution: e^(-a^2 / 2) times
// a rational function. Within 2e-6, relative, from -3 up. Below that the rounding of a^2 counts, up
// to 2e-5; below -13 the result may be 0.
template <typename V>
TURNPIKE_INLINE V gelu(V x) {
  V a = at_most(absolute(x), constant(x, 13.26f));  // where 2^n has become the bits of 0
  V bell = a * a;
  {
    const V ratio = polynomial(a, 12.8482272f, 9.01259998f, 2.90580319f, 0.398855084f) * a;
    V below = mul_add(a + constant(x, 7.2760042f), a, constant(x, 23.706062f));
    below = mul_add(mul_add(below, a, constant(x, 38.5277842f)), a, constant(x, 25.6964585f));
    a = divide(ratio, below);
  }
  const V shifted = mul_add(bell, constant(x, -kLog2E / 2), constant(x, kExponentShift));
  bell = mul_sub(bell, constant(x, -kLog2E / 2), shifted - constant(x, kExponentShift));
  a = a * polynomial(bell, 1.00000012f, 0.693147242f, 0.240219161f, 0.0555008575f, 0.00968530681f,
                     0.00135206815f);
  return neg_mul_add(a, exponent_from_low_bits(shifted), relu(x));
}

template <typename V>
TURNPIKE_INLINE V activate(const Function& f, V x) {
  switch (f.kind) {
    case ActivationKind::identity: return x;
    case ActivationKind::relu: return relu(x);
    case ActivationKind::sigmoid: return sigmoid(std::move(x));
    case ActivationKind::tanh: return tanh(std::move(x));
    case ActivationKind::hard_sigmoid:
      return clamp(mul_add(x, constant(x, f.alpha), constant(x, f.beta)), 0, 1);
    case ActivationKind::softsign:
      // The result is already +-1 at the clamp, which keeps infinity from giving NaN.
      x = clamp(x, -1e9f, 1e9f);
      return divide(x, absolute(x) + constant(x, 1));
    case ActivationKind::softplus: return softplus(x);
    case ActivationKind::leaky_relu:
      if (f.alpha > 0 && f.alpha <= 1) return at_least(x, x * constant(x, f.alpha));
      return select(less(x, constant(x, 0)), x * constant(x, f.alpha), x);
    case ActivationKind::thresholded_relu:
      return select(less_or_equal(x, constant(x, f.alpha)), constant(x, 0), x);
    case ActivationKind::elu: return elu(std::move(x), f.alpha);
    case ActivationKind::affine: return mul_add(x, constant(x, f.alpha), constant(x, f.beta));
    case ActivationKind::scaled_tanh: return tanh(x * constant(x, f.beta)) * constant(x, f.alpha);
    case ActivationKind::gelu: return gelu(std::move(x));
    case ActivationKind::gelu_tanh: return gelu_tanh(std::move(x));
    case ActivationKind::silu: return silu(std::move(x));
    case ActivationKind::hard_swish: return hard_swish(std::move(x));
    case ActivationKind::clamp: return clamp(std::move(x), f.alpha, f.beta);
    case ActivationKind::selu: {
      const V unscaled = elu(std::move(x), f.alpha);
      return unscaled * constant(unscaled, f.beta);
    }
  }
  return x;
}

// Strictly larger, where NaN is above all numbers and equal to itself.
template <typename V>
TURNPIKE_INLINE auto is_above(const V& a, const V& b) {
  return both(not_less_or_equal(a, b), is_number(b));
}
