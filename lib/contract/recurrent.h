// The kernel that takes one stream of a small recurrent layer through all its steps. Other layers,
// and batches, run as products whose epilogue is a stage.
#pragma once

#include "contract/cell.h"

namespace turnpike::detail {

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
    const float* x;  // the inputs; or, if `inputs` is 0, their sums, as [block][gate][lane]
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
  // If not 0, the kernel is a *pair*, which only the JIT has. A second Args follows the first, with
  // the same number of steps and this many inputs, and each one's products fill the other's wait
  // for its gates. The second may read outputs of the first that are at least a step old.
  Index second_inputs = 0;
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
