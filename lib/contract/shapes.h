// Every kernel that a plan can ask a backend for.
#pragma once

#include <variant>

#include "contract/map.h"
#include "contract/matrix.h"
#include "contract/recurrent.h"

namespace turnpike::detail {

using AnyShape = std::variant<MapShape, DenseShape, StageShape, SequenceShape>;

}  // namespace turnpike::detail
