// Long sums; sums.h has the reason. Included like math-inl.h.

// Adds a chain to a total, and returns what the rounding lost, for the next chain to start from.
template <typename V>
TURNPIKE_INLINE V carry(V& total, V chain) {
  V taken = total;
  total = total + chain;
  taken = total - std::move(taken);
  chain = std::move(chain) - std::move(taken);
  // An infinite total has lost nothing, though the differences above say NaN.
  auto is_finite = less(absolute(chain), constant(total, kInfinity));
  return select(std::move(is_finite), std::move(chain), constant(total, 0));
}

template <typename V>
TURNPIKE_INLINE V zero_below(const V& least, V x) {
  auto is_less = less(absolute(V(x)), least);
  return select(std::move(is_less), constant(least, 0), std::move(x));
}
