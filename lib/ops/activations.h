// Checks the public activations and fills in their defaults.
#pragma once

#include <string_view>

#include "contract/cell.h"

namespace turnpike::detail {

Function resolve(std::string_view field, const Activation& activation);

// Options that differ from kPlainCell in the activations only. The cell has `used` of the three:
// 3 for an LSTM, 2 for a GRU, and 1, the candidate, for an RNN. The others must be left alone.
CellOptions resolve(std::string_view field, const CellActivations& activations, int used);

}  // namespace turnpike::detail
