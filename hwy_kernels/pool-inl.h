// The block of targets that every pooling reduces to. pool_block.cc holds its kernel.
#if defined(TURNPIKE_HWY_POOL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_POOL_INL_H_
#undef TURNPIKE_HWY_POOL_INL_H_
#else
#define TURNPIKE_HWY_POOL_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

// Targets that share one pattern of taps: `repeats` of them, a period apart.
struct Run {
  Index target;
  Index repeats;
  Taps taps;
};

// Calls body(run) until all of `targets` are covered. Each target at a border is a run of its own.
template <typename Body>
HWY_INLINE void for_each_run(const Window& window, Span targets, const Body& body) {
  const Index begin = std::clamp(window.interior.begin, targets.begin, targets.end);
  const Index end = std::clamp(window.interior.end, begin, targets.end);
  const Index period = window.period();
  for (Index target = targets.begin; target < targets.end; ++target) {
    if (target == begin + period) target = std::max(target, end);
    if (target == targets.end) break;
    const Index left = target >= begin && target < end ? end - target : 1;
    body(Run{target, period == 1 ? left : ceil_div(left, period), window.taps(target)});
  }
}

// Targets along one dimension, and how far sources, targets and codes move from one to the next.
struct TargetLoop {
  Index count = 1;
  Index source = 0;
  Index target = 0;
  Index code = 0;
};

// A grid of targets that all have the same pattern of taps.
struct Block {
  const float* source = nullptr;
  const void* source_codes = nullptr;
  float* target = nullptr;
  void* target_codes = nullptr;
  Index source_offset = 0;  // in values, for the codes as well
  Index target_offset = 0;
  Index code = 0;

  TargetLoop outer = {};
  TargetLoop inner = {};
  TargetLoop lanes = {};  // the dimension that vectors lie along
  std::array<TapLoop, 3> taps = {kSingleTap, kSingleTap, kSingleTap};

  // sum and spread multiply each result by these, or divide by them. A lane's weight is
  // lane_weights[its code], which is readable for a whole vector.
  float weight = 1;
  const float* lane_weights = nullptr;
  bool divides = false;
  bool may_read_beyond = false;  // two vectors past the last source are readable

  void divide_by(float divisor) {
    divides = divisor > kMostUndoneCount;
    weight = divides ? divisor : 1 / divisor;
  }
};

void reduce_block(const PoolOp& op, const Block& block);

// |x|^power and x^(1 / root).
HWY_INLINE Vec abs_power(Vec x, Index power) {
  x = absolute(x);
  Vec result = (power & 1) != 0 ? x : constant(x, 1);
  while ((power >>= 1) != 0) {
    x = x * x;
    if ((power & 1) != 0) result = result * x;
  }
  return result;
}

HWY_INLINE Vec root_of(Vec x, Index root) {
  if (root == 1) return x;
  if (root == 2) return square_root(x);
  // log(x) from the exponent and the mantissa. Scaling up first makes subnormals normal.
  const Mask is_small = less(x, constant(x, 1));
  const Vec scaled = select(is_small, x * constant(x, 0x1p32f), x);
  const Vec exponent = hn::ConvertTo(kD, hn::ShiftRight<23>(as_ints(scaled))) -
                       select(is_small, constant(x, 127 + 32), constant(x, 127));
  const Vec fraction =
      hn::Or(hn::And(scaled, int_constant(0x7FFFFF)), constant(x, 1)) - constant(x, 1);
  const Vec result = exp(mul_add(exponent, constant(x, kLn2), log_one_plus(fraction)) *
                         constant(x, 1 / static_cast<float>(root)));
  return select(both(less(constant(x, 0), x), less(x, constant(x, kInfinity))), result, x);
}

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
