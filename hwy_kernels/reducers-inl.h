// The reducers on Highway's vectors, and what the kernels that reduce have in common.
#if defined(TURNPIKE_HWY_REDUCERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TURNPIKE_HWY_REDUCERS_INL_H_
#undef TURNPIKE_HWY_REDUCERS_INL_H_
#else
#define TURNPIKE_HWY_REDUCERS_INL_H_
#endif

#include "hwy_kernels/recipes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE {

#include "contract/pool-inl.h"

using Ints = hn::Vec<DInt>;

HWY_INLINE Ints ints(Index value) { return as_ints(int_constant(value)); }
HWY_INLINE Ints lane_numbers() { return hn::Iota(kDInt, 0); }
// Lane i gets the lane that from[i] names, modulo the number of lanes.
HWY_INLINE Vec permute(Vec v, Ints from) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(kD, hn::And(from, ints(kLanes - 1))));
}

// log(x), from the exponent and the mantissa of a positive, normal number.
HWY_INLINE Vec log_of_normal(Vec x) {
  const Vec exponent = hn::ConvertTo(kD, hn::ShiftRight<23>(as_ints(x)) - ints(127));
  const Vec fraction = hn::Or(hn::And(x, int_constant(0x7FFFFF)), constant(x, 1)) - constant(x, 1);
  return mul_add(exponent, constant(x, kLn2), log_one_plus(fraction));
}

// A reduction so far.
struct Running {
  Vec value;
  Vec code;
};

// The first `count` codes, as integers of 1, 4 or 8 bytes, from the offset `at` on.
HWY_INLINE void store_codes(Ints codes, void* base, Index bytes, Index at, Index count) {
  if (bytes == 4) return store_first(codes, kDInt, static_cast<std::int32_t*>(base) + at, count);
  if (bytes == 1) {
    const hn::Rebind<std::uint8_t, D> d8;
    return store_first(hn::DemoteTo(d8, codes), d8, static_cast<std::uint8_t*>(base) + at, count);
  }
  HWY_ALIGN std::int32_t lanes[kLanes];
  hn::Store(codes, kDInt, lanes);
  const hn::ScalableTag<std::int64_t> d64;
  const hn::Rebind<std::int32_t, decltype(d64)> d32;
  for (Index i = 0; i < count; i += ceil_div(kLanes, 2)) {
    store_first(hn::PromoteTo(d64, hn::LoadU(d32, lanes + i)), d64,
                static_cast<std::int64_t*>(base) + at + i, count - i);
  }
}

// What a reduction does to each value before it takes it: nothing, or a change of the sign bit.
template <Reducer kReducer>
class Terms {
 public:
  HWY_INLINE explicit Terms(RowOp op)
      : sign_(int_constant(op == RowOp::abs_sum || negates(op) ? INT32_MIN : 0)) {}

  // This also turns a maximum back into the minimum.
  [[nodiscard]] HWY_INLINE Vec of(Vec x) const {
    return kReducer == Reducer::sum ? hn::AndNot(sign_, x) : hn::Xor(sign_, x);
  }
  HWY_INLINE static Running start() { return {hn::Set(kD, identity_of(kReducer)), hn::Zero(kD)}; }
  HWY_INLINE static void add(Running& to, Vec term, Vec code) {
    take(kReducer, 1, to.value, to.code, {term, code, code, term});
  }
  // For one whose codes are too low by `offset`.
  HWY_INLINE static void merge(Running& to, const Running& other, Index offset = 0) {
    take(merger_of(kReducer), 1, to.value, to.code,
         {other.value, other.code, int_constant(offset), other.value});
  }

 private:
  Vec sign_;
};

}  // namespace turnpike::detail::hwy_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
