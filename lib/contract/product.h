// The one product, behind dense, convolution and recurrent layers, and MatMul. For each row r of x
// and each output j,
//
//   sum[r][j] = bias[j] + the sum over the depth of x[r][k] * weights[k][j]
//
// and then a program, the epilogue, makes the results from the sums. The kernel works on a tile at
// a time: the sums of a few rows and of one panel's vectors, which fit the registers. Each sum is
// taken in the same order whatever the tile, so no split of the work changes a bit.
#pragma once

#include "contract/matrix.h"
#include "contract/program.h"
#include "contract/sums.h"

namespace turnpike::detail {

// What the lanes of a vector of sums are.
enum class Orientation {
  // Outputs. A row of x is one position; its values are broadcast, and meet vectors of weights.
  outputs,
  // Positions, for layers with too few outputs to fill the lanes. A row of x is a vector of
  // positions, and meets weights that are broadcast.
  positions,
};

// The depth need not be contiguous in x. It is a list of taps, each a run of steps that takes as
// many rows of the matrix. A convolution has a tap for each position of its kernel, and so needs no
// copy of each window.
struct Tap {
  Index offset = 0;  // from the start of a row of x, in floats
  Index run = 0;
  // The next tap starts a new chain (see sums.h). The first chain starts from the bias, each other
  // from -0, and they are added to the first in order.
  bool ends_chain = false;
  Index skip = 0;  // rows of the matrix that are left out before the next tap
  auto operator<=>(const Tap&) const = default;
};

// An operand of the epilogue. The epilogue sees the sums a block at a time: the `gates`
// neighbouring vectors that belong to one vector of results, and that are the parts of operand
// kSums. Part p of block b of row r lies at data + r * stride + b * layout.block + p * layout.part.
struct Operand {
  const void* data = nullptr;
  Index stride = 0;
};
// An operand's address, which may lie outside its memory until the rows and blocks are added.
inline const void* moved(const void* data, Index floats) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(data) +
                                       static_cast<std::uintptr_t>(floats) * kFloatBytes);
}

struct OperandLayout {
  Index block = 0;
  Index part = 0;
  auto operator<=>(const OperandLayout&) const = default;
};

// Sums can start from this operand in place of the bias. Its rows hold their vectors in order.
inline constexpr int kStart = 2;

struct ProductShape {
  static constexpr const char* kName = "product";
  struct Args {
    const float* x;
    Index x_stride;  // from row to row
    const void* weights;
    const float* bias;        // one per column of the matrix
    const Operand* operands;  // one for each layout; that of kSums is not read
    Index first_row;          // neither range is empty
    Index end_row;
    Index first_panel;
    Index end_panel;
    // Nonzero walks the panels from the last to the first. Alternating it makes each pass start
    // with the weights that the pass before left in the cache.
    Index backwards;
    const void* next_weights;  // a panel to fetch into L2 during the last one, or null
  };

  Matrix matrix;
  Orientation orientation = Orientation::outputs;
  int tile_rows = 1;  // the most that the registers hold
  // If not 0, calls will have this many rows. Generated code then has only the tiles that those
  // need, and one of a single row, which can finish any other call.
  Index usual_rows = 0;
  std::vector<Tap> taps = {};  // at least one, in at most kMostProductChains chains
  Index x_step = 1;            // floats from one step of a tap to the next
  Index first_step = 0;        // the taps take the rows of the matrix from this one on
  // If not 0, the product is depthwise: each vector of the matrix has an x of its own, this many
  // floats after that of the one before, and reads whole vectors of it.
  Index x_per_vector = 0;
  // If not 0, the rows of x will lie this many steps apart. A depthwise tile with outputs in the
  // lanes then *slides*: it loads a value once for all rows that take it.
  int steps_per_row = 0;
  // A folded matrix has one more row if the fold does not divide the depth. Its step reads the last
  // `fold` values of x, from tail_offset on, of which only the last tail_values count.
  Index tail_offset = 0;
  int tail_values = 0;
  unsigned started_vectors = 0;  // bit v: vector v of each panel starts from operand kStart
  bool streams_weights = false;  // they come from beyond L2

  Program epilogue = {};
  int gates = 1;
  Index blocks = 1;      // in a row
  int panel_blocks = 1;  // in a whole panel
  int last_lanes = 1;    // how many lanes of the last block hold results
  std::vector<OperandLayout> layouts = {};
  // There is one gate, and each operand's blocks follow each other without a gap.
  bool blocks_adjoin = false;
  // Each operand's rows follow each other without a gap, and fill the lanes that folding leaves. So
  // the epilogue can take several rows in one vector.
  bool is_flat = false;
  bool stores_sums = false;  // the epilogue does nothing else
  auto operator<=>(const ProductShape&) const = default;

  [[nodiscard]] bool by_positions() const { return orientation == Orientation::positions; }
  [[nodiscard]] bool is_depthwise() const { return x_per_vector != 0; }
};

// The vectors of a depthwise panel share no values, so it needs only enough to hide the latency.
inline constexpr int kDepthwiseVectors = 2;

}  // namespace turnpike::detail
