// Moves between lanes.
#include <utility>

#include "jit_kernels/emitter.h"

namespace turnpike::detail::jit_kernels {

Vec Emitter::upper_lanes(Vec value, int distance) {
  value = in_register(std::move(value));
  Vec result = destination(value);
  if (distance == 8) {
    vextractf32x8(reg(result, 32), Xbyak::Zmm(value.index_), 1);
  } else if (distance == 4) {
    const Xbyak::Ymm from(value.index_);
    isa_ == Isa::avx512 ? vextractf32x4(reg(result, 16), from, 1)
                        : vextractf128(reg(result, 16), from, 1);
  } else {
    const std::uint8_t order = distance == 2 ? 0b11'10'11'10 : 0b01'01'01'01;
    isa_ == Isa::sse4 ? pshufd(reg(result, 16), reg(value, 16), order)
                      : vpshufd(reg(result, 16), reg(value, 16), order);
  }
  return result;
}

Vec Emitter::insert_lanes(Vec value, const Address& address, int first, int count) {
  value = own(std::move(value));
  const auto place = static_cast<std::uint8_t>(first / count);
  const Xbyak::Zmm wide(value.index_);
  const Xbyak::Ymm narrow(value.index_);
  if (isa_ != Isa::avx512) {
    vinsertf128(narrow, narrow, ptr[address], place);
  } else {
    count == 8 ? vinsertf32x8(wide, wide, ptr[address], place)
               : vinsertf32x4(wide, wide, ptr[address], place);
  }
  return value;
}

Vec Emitter::shift_lanes(const Vec& low, const Vec& high, int first) {
  Vec result = isa_ == Isa::sse4 ? own(high) : allocate();
  const auto bytes = static_cast<std::uint8_t>(first % 4 * kFloatBytes);
  if (isa_ == Isa::avx512) {
    valignd(reg(result), reg(high), reg(low), static_cast<std::uint8_t>(first));
  } else if (isa_ == Isa::sse4) {
    palignr(reg(result), reg(low), bytes);
  } else {
    // AVX2 shifts within halves, so the two halves in the middle are joined first.
    const Xbyak::Ymm middle(result.index_);
    vperm2f128(middle, Xbyak::Ymm(low.index_), reg(high), 0x21);
    if (first < 4) vpalignr(middle, middle, reg(low), bytes);
    if (first > 4) vpalignr(middle, reg(high), middle, bytes);
  }
  return result;
}

Vec Emitter::every_other_lane(const Vec& low, const Vec& high, int first) {
  const std::uint8_t within_halves = first == 0 ? 0b10'00'10'00 : 0b11'01'11'01;
  Lanes picks = {};
  for (std::size_t i = 0; i < picks.size(); ++i)
    picks[i] = static_cast<std::uint32_t>(2 * i + first);
  Vec result =
      isa_ == Isa::avx2 ? allocate() : own(isa_ == Isa::sse4 ? low : aligned(pool_entry(picks)));
  if (isa_ == Isa::avx512) {
    vpermi2ps(reg(result), reg(low), reg(high));
  } else if (isa_ == Isa::sse4) {
    shufps(reg(result), reg(high), within_halves);
  } else {
    vshufps(reg(result), reg(low), reg(high), within_halves);
    vpermpd(Xbyak::Ymm(result.index_), reg(result), 0b11'01'10'00);
  }
  return result;
}

Vec Emitter::interleave_lanes(const Vec& even, const Vec& odd, int half) {
  Lanes picks = {};
  for (std::size_t i = 0; i < picks.size(); ++i)
    picks[i] = static_cast<std::uint32_t>(i % 2 * kMaxLanes + half * kMaxLanes / 2 + i / 2);
  Vec result =
      isa_ == Isa::avx2 ? allocate() : own(isa_ == Isa::sse4 ? even : aligned(pool_entry(picks)));
  if (isa_ == Isa::avx512) {
    vpermi2ps(reg(result), reg(even), reg(odd));
  } else if (isa_ == Isa::sse4) {
    half == 0 ? unpcklps(reg(result), reg(odd)) : unpckhps(reg(result), reg(odd));
  } else {
    const Vec upper = allocate();
    vunpcklps(reg(result), reg(even), reg(odd));
    vunpckhps(reg(upper), reg(even), reg(odd));
    vperm2f128(Xbyak::Ymm(result.index_), Xbyak::Ymm(result.index_), reg(upper),
               half == 0 ? 0x20 : 0x31);
  }
  return result;
}

}  // namespace turnpike::detail::jit_kernels
