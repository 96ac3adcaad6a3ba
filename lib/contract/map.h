// The kernel behind every op that applies one formula along rows: elementwise ops, the cells on
// their own, channel scale and the training steps. formulas-inl.h holds the formulas.
#pragma once

#include <array>

#include "contract/cell.h"

namespace turnpike::detail {

enum class Formula {
  // In the order of ElementwiseOp.
  add,
  sub,
  mul,
  add_relu,
  mul_add,
  scale,
  add_scalar,
  scale_add,
  relu,
  square,
  identity,
  exp,
  sigmoid,
  tanh,

  broadcast_rows,
  scale_columns,
  scale_rows,
  lstm_cell,
  gru_reset,
  gru_update,
  gru_first,
  adam,
  amsgrad,
};
inline constexpr int kFormulaCount = static_cast<int>(Formula::amsgrad) + 1;
inline constexpr int kMaxOperands = 5;

constexpr bool has_f64(Formula f) { return f < Formula::exp || f == Formula::broadcast_rows; }
constexpr bool is_cell(Formula f) { return f >= Formula::lstm_cell && f <= Formula::gru_first; }

enum AdamScalar {
  kDecay,  // added to the gradient, times the parameter
  kKeep,   // what decoupled decay leaves of the parameter
  kOneMinusBeta1,
  kBeta2,
  kOneMinusBeta2,
  kEpsilon,
  kMinusStepSize,
  kAdamScalars,
};

struct Operands {
  int buffers = 0;
  int scalars = 0;
  bool has_rows = false;
  // How far each buffer moves from row to row, in multiples of the row size.
  std::array<int, kMaxOperands> row_step = {};
  bool scalars_per_row = false;
};

constexpr Operands operands_of(Formula f) {
  switch (f) {
    case Formula::add:
    case Formula::sub:
    case Formula::mul:
    case Formula::add_relu:
    case Formula::mul_add: return {3};  // out, x, y
    case Formula::scale:
    case Formula::add_scalar:
    case Formula::scale_add: return {2, 1};  // out, x
    case Formula::broadcast_rows: return {2, 0, true, {1, 0}};
    case Formula::scale_columns: return {3, 0, true, {1, 1, 0}};
    case Formula::scale_rows: return {2, 1, true, {1, 1}, true};
    case Formula::lstm_cell: return {5, 0, true, {1, 4, 1, 1, 0}};  // h, sums, old c, c, peepholes
    case Formula::gru_reset:
    case Formula::gru_update: return {3, 0, true, {1, 3, 1}};  // out, sums, old h
    case Formula::gru_first: return {2, 0, true, {1, 3}};
    case Formula::adam: return {4, kAdamScalars};     // parameters, gradient, m, v
    case Formula::amsgrad: return {5, kAdamScalars};  // and the largest v
    default: return {2};
  }
}

struct MapShape {
  static constexpr const char* kName = "map";
  struct Args {
    Index size;  // the shape's; a call without a plan has no other
    const void* buffers[kMaxOperands];
    const void* scalars;
    Index rows;  // at least 1, for a formula that has rows
  };

  Formula formula = Formula::identity;
  Index size = 0;
  bool f64 = false;
  CellOptions cell = {};
  std::array<int, 4> gate_position = {};  // of i, f, g, o in the sums of an LSTM cell
  auto operator<=>(const MapShape&) const = default;
};

}  // namespace turnpike::detail
