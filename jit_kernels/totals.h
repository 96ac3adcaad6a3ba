// The totals of long sums. They lie on the stack, while their chains are in registers.
#pragma once

#include "contract/sums.h"
#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

// Each member works at the emitter's current width.
class Totals {
 public:
  Totals(Emitter& e, const Address& place) : e_(e), place_(place) {}
  static Address reserve(Emitter& e, Index count) {
    return e.reserve(count * e.max_lanes() * kFloatBytes);
  }

  [[nodiscard]] Vec get(Index i) const { return e_.load(address(i), e_.lanes()); }
  void set(Index i, Vec value) const { e_.store(address(i), std::move(value), e_.lanes()); }

  // Ends a chain, which stays in its register and starts the next one.
  void take(Index i, Vec& chain) const {
    e_.update(chain, [&](Vec sum) {
      Vec total = get(i);
      sum = carry(total, std::move(sum));
      set(i, std::move(total));
      return sum;
    });
  }

 private:
  [[nodiscard]] Address address(Index i) const { return at(place_, i * e_.max_lanes()); }

  Emitter& e_;
  Address place_;
};

// Inside a count_down, emits a body that runs in every period-th round, and in the last. The period
// is a power of two.
inline void now_and_then(Emitter& e, const Gp& count, Index period,
                         const std::function<void()>& body) {
  Xbyak::Label skip;
  e.dec(count);
  e.test(count, static_cast<std::uint32_t>(period - 1));
  e.jnz(skip);
  body();
  e.L(skip);
  e.inc(count);
}

// An average is scaled by one factor for its rows and one for its columns: their counts if it has
// to divide, or else the reciprocals.
struct Averaging {
  Averaging(Index rows, Index columns) : divides(!reciprocals_suffice(rows, columns)) {}

  [[nodiscard]] float factor(Index count) const {
    return divides ? static_cast<float>(count) : 1 / static_cast<float>(count);
  }
  [[nodiscard]] Vec operator()(Vec sum, const Vec& rows, Vec columns) const {
    if (divides) return divide(std::move(sum), rows * std::move(columns));
    return std::move(sum) * rows * std::move(columns);
  }

  bool divides;
};

}  // namespace turnpike::detail::jit_kernels
