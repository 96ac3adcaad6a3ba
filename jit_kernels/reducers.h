// The steps that the generators of reductions have in common.
#pragma once

#include <bit>

#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {

// A reduction so far. Only argmax and argmin have a code.
struct Running {
  Vec value;
  Vec code = {};
};

// Each member works at the emitter's current width.
class Terms {
 public:
  Terms(Emitter& e, RowOp op) : e_(e), op_(op), reducer_(reducer_of(op)) {}

  [[nodiscard]] bool is_sum() const { return reducer_ == Reducer::sum; }
  [[nodiscard]] bool has_codes() const { return writes_codes(reducer_); }
  [[nodiscard]] Index result_bytes() const { return has_codes() ? 8 : kFloatBytes; }

  // What the reduction does to a value before it takes it.
  [[nodiscard]] Vec of(Vec x) const {
    if (op_ == RowOp::abs_sum) return absolute(std::move(x));
    if (!negates(op_)) return x;
    return e_.binary(Op::bit_xor, std::move(x), e_.constant_int(INT32_MIN));
  }
  // From the first term, or from nothing.
  [[nodiscard]] Running start(Vec term = {}) const {
    if (term.empty()) term = is_sum() ? e_.zero() : e_.own(e_.constant(identity_of(reducer_)));
    return {std::move(term), has_codes() ? e_.zero() : Vec()};
  }
  void add(Running& to, Vec term, const Vec& code) const {
    take_in_place(reducer_, to.value, to.code, {std::move(term), code});
  }
  // For one whose codes are too low by `offset`.
  void merge(Running& to, Running other, Index offset = 0) const {
    take_in_place(merger_of(reducer_), to.value, to.code,
                  {std::move(other.value), std::move(other.code),
                   has_codes() ? code_constant(e_, offset) : Vec()});
  }
  void count_on(Vec& code, Index by) const {
    if (has_codes() && by != 0)
      e_.update(code, [&](Vec c) { return add_int(std::move(c), code_constant(e_, by)); });
  }

  // Combines the `rows` rows of `inner` lanes that a vector holds, a power of two of them.
  [[nodiscard]] Running merge_rows(Running r, Index rows, Index inner) const {
    const bool halves = std::has_single_bit(static_cast<std::uint64_t>(inner));
    for (rows /= 2; rows >= 1; rows /= 2) {
      const int distance = static_cast<int>(rows * inner);
      const auto upper = [&](const Vec& v) {
        return halves ? e_.upper_lanes(v, distance) : e_.shift_lanes(v, v, distance);
      };
      Running other = {upper(r.value), has_codes() ? upper(r.code) : Vec()};
      if (halves) e_.fit_lanes(distance);
      merge(r, std::move(other), rows);
    }
    return r;
  }

  void store(const Address& to, Running r, Index count) const {
    if (has_codes()) return e_.store_ints(to, std::move(r.code), result_bytes(), count);
    e_.store(to, negates(op_) ? of(std::move(r.value)) : std::move(r.value), count);
  }

 private:
  Emitter& e_;
  RowOp op_;
  Reducer reducer_;
};

}  // namespace turnpike::detail::jit_kernels
