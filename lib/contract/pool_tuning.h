// Pooling's numbers that were chosen for speed, each with its reason.
#pragma once

#include "contract/pool.h"

namespace turnpike::detail {

struct PoolTuning {
  // The buffer between two passes, in floats, is half of L1, and most of the stack allowed.
  static constexpr Index kBufferFloats = 3968;
  // Without a buffer, a band has about this many values. Its blocks come back to the same cache
  // lines, which L2 then still holds. Threads need more bands to share out.
  static constexpr Index band_values(std::size_t threads) { return threads > 1 ? 16384 : 65536; }
  // More channels than this in a piece would only make its rows shorter, and so overlap more.
  static constexpr Index kWidestPiece = 128;

  // Vectors in flight. They hide the latency of a maximum or an addition, and share the tap loops.
  static constexpr int kHighwayTile = 4;
  static constexpr Index kJitTile = 8;
  // Highway lists about this many vectors of a short line, to fill its tiles from several lines.
  static constexpr Index kListedVectors = 12;
  // Generated code holds some columns of a row for overlapping windows to share. Wider windows
  // have so many columns at the borders, which share nothing, that two passes are faster.
  static constexpr Index held_columns(int registers) { return std::min(registers - 6, 24); }
  static constexpr Index kWidestSharing = 4;

  // Costs, in units of taking one vector of taps, which is 1 or 2 cycles.
  static constexpr double kBlockCost = 100;       // to set up a block, and likewise a pass
  static constexpr double kPieceCost = 4;         // per position, since pieces are not prefetched
  static constexpr double kPlanesRowCost = 5;     // the call of a row's code
  static constexpr double kScalarLoopCost = 3;    // a scalar target, or a row of its taps
  static constexpr double kScalarTapCost = 0.8;   // one scalar tap
  static constexpr double kClearCost = 1.0 / 16;  // per float
  // A vector of targets. Codes take more instructions, and they and roots are stored out of line.
  static constexpr double vector_cost(const PoolOp& op, double taps) {
    if (op.index_bytes != 0) return 2 * taps + (op.reducer == Reducer::route ? 5 : 16);
    return taps + (op.root > 1 ? 20 : 3);
  }
  // A target whose taps lie in the lanes: each row ends in a part vector, and the lanes are merged.
  static constexpr double cost_along_taps(double rows, double vectors) {
    return vectors + 2 * rows + 8;
  }
  // A unit takes about as long as this many multiply-adds, which decide on threads.
  static constexpr double kWorkPerUnit = 64;

  // Generated code lays vectors along the channels only, so it needs about this many.
  static constexpr Index kLeastJitChannels = 8;
  // Positions a multiple of this apart meet in a few sets of L1, which holds 8 lines in each.
  static constexpr Index kCollidingBytes = 1024;
  static constexpr Index kCollidingTaps = 8;
};

}  // namespace turnpike::detail
