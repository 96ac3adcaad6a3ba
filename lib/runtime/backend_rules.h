// Which backend `automatic` takes for a kernel.
#pragma once

#include "contract/shapes.h"

namespace turnpike::detail {

// Why Highway is the better choice for this shape, or null if the JIT is.
const char* reason_for_highway(const AnyShape& shape);

}  // namespace turnpike::detail
