// What this CPU can run. It takes no lock and makes no system call, even the first time.
#pragma once

#include "turnpike/plan.h"

namespace turnpike::detail {

// The widest available instruction set that does not rank above the cap.
Isa best_isa(std::optional<Isa> cap) noexcept;

}  // namespace turnpike::detail
