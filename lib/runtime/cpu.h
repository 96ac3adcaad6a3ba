// What this CPU can run. It takes no lock and makes no system call, even the first time.
#pragma once

#include "turnpike/plan.h"

namespace turnpike::detail {

// The widest available instruction set that does not rank above the cap.
Isa best_isa(std::optional<Isa> cap) noexcept;

// AMD's Zen 4 takes two cycles to widen 16 f16 values at once, and one to widen them in halves. Its
// arithmetic is as fast in halves too.
bool widens_f16_faster_with_avx2() noexcept;

}  // namespace turnpike::detail
