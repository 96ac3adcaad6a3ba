// The environment variables, and the names that they use.
#pragma once

#include "turnpike/plan.h"

namespace turnpike::detail {

// Fills in what the options leave open from TURNPIKE_BACKEND and TURNPIKE_MAX_ISA. It takes no
// lock and makes no system call.
Status apply_environment(Options& options) noexcept;

bool is_verbose() noexcept;

}  // namespace turnpike::detail
