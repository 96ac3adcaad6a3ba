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

}  // namespace turnpike::detail::jit_kernels
