// The arithmetic of the pooling reducers. Included like math-inl.h; the backend also defines
// maximum, the comparisons of integers, and both, either and but_not on masks.

// A reducer reads only the members that it needs, and those must be given: on NEON, `{}` leaves a
// vector undefined. Codes are integers in the lanes.
template <typename V, typename Code = V>
struct PoolTap {
  V value;
  Code code = {};
  Code source_code = {};  // stored beside the value
  V weight = {};
};

template <typename Mask, typename V, typename Code>
TURNPIKE_INLINE void keep_if(const Mask& wins, V& value, Code& code, const PoolTap<V, Code>& tap) {
  value = select(wins, tap.value, std::move(value));
  code = select(wins, tap.code, std::move(code));
}

template <typename V>
TURNPIKE_INLINE V abs_power(V x, Index power) {
  if (power == 2) return x * x;
  x = absolute(std::move(x));
  V result = x;
  for (Index left = power - 1; left != 0; left >>= 1) {
    if ((left & 1) != 0) result = std::move(result) * x;
    if (left != 1) x = x * x;
  }
  return result;
}

// Takes one more tap into a target's value and code. The value starts as the identity. Nothing
// beats that in a window of -inf, so argmax starts with the code of its first tap, and merge_argmax
// with the largest code there is.
template <typename V, typename Code>
TURNPIKE_INLINE void take(Reducer reducer, Index power, V& value, Code& code,
                          PoolTap<V, Code> tap) {
  switch (reducer) {
    case Reducer::max: value = maximum(std::move(value), std::move(tap.value)); return;
    case Reducer::argmax: return keep_if(is_above(tap.value, value), value, code, tap);
    case Reducer::merge_argmax: {
      // These taps do not come in the order of their codes, so a tie needs a look at those.
      tap.code = add_int(std::move(tap.code), std::move(tap.source_code));
      const auto is_earlier = but_not(less_int(tap.code, code), is_above(value, tap.value));
      return keep_if(either(is_above(tap.value, value), is_earlier), value, code, tap);
    }
    case Reducer::spread: value = mul_add(tap.value, tap.weight, std::move(value)); return;
    case Reducer::sum: value = std::move(value) + std::move(tap.value); return;
    case Reducer::power_sum:
      value = std::move(value) + abs_power(std::move(tap.value), power);
      return;
    case Reducer::route: {
      V sum = std::move(tap.value) + value;
      value = select(equal_int(std::move(tap.source_code), std::move(tap.code)), std::move(sum),
                     std::move(value));
    }
  }
}

template <typename V>
TURNPIKE_INLINE V average_of(const PoolOp& op, V sum, const V& scale) {
  return op.divides ? divide(std::move(sum), scale) : std::move(sum) * scale;
}
