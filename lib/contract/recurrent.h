// The two recurrent kernels: one stage of one step for a batch, and a whole sequence for one item.
#pragma once

#include "contract/matrix.h"

namespace turnpike::detail {

// A product and the gates that follow it, applied tile by tile while the sums are in L1.
// Columns run [block of `lanes` units][gate][lane], so a panel holds all gates of its units. The
// input sums have the same order; peepholes are [3][slot_size]. Each sum starts from its input sum,
// or else from the matrix's bias.
struct StageShape {
  static constexpr const char* kName = "stage";
  struct Args {
    Product product;
    const float* sums;
    Index sums_stride;
    const float* peepholes;
    const float* previous;  // state rows
    float* next;
    float* y;
    Index y_stride;
  };

  Stage stage = Stage::lstm;
  CellOptions cell;
  Matrix matrix;
  Index units = 0;
  Index slot_size = 0;  // a state row is [hidden, cell, carry], each padded to this
  // The layer has a sequence kernel too. An item must get the same bits from either, so the sums
  // are taken in the order that this backend's sequence kernel takes them in.
  bool mirrors_sequence = false;
  auto operator<=>(const StageShape&) const = default;

  [[nodiscard]] Index state_stride() const { return 3 * slot_size; }
};

// A small layer is bound by the latency from one h to the next, so its whole time loop is one
// kernel. It serves the stages lstm, gru and rnn.
//
// To shorten that latency a backend splits each sum into n chains, of which chain i takes units i,
// i + n, ... of h. The first chain starts from the input sum, and the others are added to it in
// order.
//
// The weights are one block after another, each of `lanes` units; the last is as narrow as a vector
// can be, which saves L1. A block is [row][gate][lane]. Its rows are the input bias, the recurrent
// bias, the peepholes, `inputs` rows of input weights and `units` rows of recurrent weights. A
// vector of padding follows the last block.
struct SequenceShape {
  static constexpr const char* kName = "sequence";
  static constexpr Index kInputBiasRow = 0;
  static constexpr Index kRecurrentBiasRow = 1;
  static constexpr Index kPeepholeRow = 2;
  static constexpr Index kInputRow = 3;
  static constexpr Index kMaxUnits = 96;
  struct Args {
    const float* weights;
    const float* x;  // the inputs; or, if `inputs` is 0, their sums as in StageShape
    Index x_stride;
    float* y;
    Index y_stride;
    float* h;  // not padded, and updated in place
    float* c;
    Index steps;  // at least 1
  };

  Stage stage = Stage::lstm;
  CellOptions cell;
  Index inputs = 0;
  Index units = 0;
  int lanes = 1;
  auto operator<=>(const SequenceShape&) const = default;

  [[nodiscard]] Index rows() const { return kInputRow + inputs + units; }
  [[nodiscard]] Index block_offset(Index first_unit) const {
    return first_unit * rows() * gate_count(stage);
  }
  [[nodiscard]] int block_lanes(Index first_unit) const {
    int width = lanes;
    while (width > 4 && units - first_unit <= width / 2) width /= 2;
    return width;
  }
};

}  // namespace turnpike::detail
