// Every kernel that a plan can ask a backend for.
#pragma once

#include <variant>

#include "contract/copy.h"
#include "contract/map.h"
#include "contract/pool.h"
#include "contract/product.h"
#include "contract/recurrent.h"
#include "contract/rows.h"
#include "contract/signal.h"

namespace turnpike::detail {

using AnyShape = std::variant<MapShape, ProductShape, SequenceShape, PoolBlockShape,
                              PoolPlanesShape, PoolLineShape, PoolRunningShape, CopyShape, RowShape,
                              ColumnShape, SoftmaxShape, LayerNormShape, ViterbiShape, SignalShape>;

}  // namespace turnpike::detail
