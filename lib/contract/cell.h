// What an activation and a recurrent cell compute, as plain data.
#pragma once

#include <bit>
#include <tuple>

#include "contract/common.h"
#include "turnpike/types.h"

namespace turnpike::detail {

struct Function {
  ActivationKind kind = ActivationKind::identity;
  float alpha = 0;
  float beta = 0;

  // Shapes are cache keys, so these compare bits: -0 is not 0, and NaN equals itself.
  [[nodiscard]] constexpr auto key() const {
    return std::tuple(kind, std::bit_cast<std::uint32_t>(alpha),
                      std::bit_cast<std::uint32_t>(beta));
  }
  constexpr std::strong_ordering operator<=>(const Function& other) const {
    return key() <=> other.key();
  }
  constexpr bool operator==(const Function& other) const { return key() == other.key(); }
};

// The arithmetic that follows one matrix product of a time step, with its gates in packed order.
enum class Stage {
  lstm,            // i, f, g, o
  lstm_projected,  // the same, but h goes to Slot::carry, and a projection follows
  projection,      // one product, with no input sums
  gru,             // r, z, n; reset after the product
  gru_gates,       // r, z; leaves r * h in Slot::carry and z in Slot::cell
  gru_candidate,   // n; follows gru_gates
  rnn,
};

constexpr int gate_count(Stage stage) {
  switch (stage) {
    case Stage::lstm:
    case Stage::lstm_projected: return 4;
    case Stage::gru: return 3;
    case Stage::gru_gates: return 2;
    default: return 1;
  }
}

// A GRU multiplies its candidate's product by r before the input sum joins it.
constexpr bool starts_from_input_sum(Stage stage, int gate) {
  return stage != Stage::projection && (stage != Stage::gru || gate != 2);
}

// What a cell reads and writes for each hidden unit. The first three are the parts of a state row.
enum class Slot { hidden, cell, carry, output };

struct CellOptions {
  Function gate = {ActivationKind::sigmoid};
  Function candidate = {ActivationKind::tanh};
  Function output = {ActivationKind::tanh};
  float clip = 0;  // 0 for none
  float zoneout_cell = 0;
  float zoneout_hidden = 0;
  bool peepholes = false;
  bool coupled = false;
  bool first_step = false;  // there is no previous c
  auto operator<=>(const CellOptions&) const = default;
};

// Highway compiles each cell once more for these options, with every test of them folded away.
inline constexpr CellOptions kPlainCell;

}  // namespace turnpike::detail
