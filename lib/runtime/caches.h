// The sizes of this CPU's caches.
#pragma once

#include "contract/tuning.h"

namespace turnpike::detail {

// The first call asks the CPU or the system.
Caches cache_sizes();

}  // namespace turnpike::detail
