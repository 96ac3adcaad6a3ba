#pragma once
#include "contract/tuning.h"
namespace turnpike::detail {
// Convolution and MatMul choose their methods by estimates, in multiply-adds of vectors.
struct ConvTuning {
  // A step of a tile takes as long as its multiply-adds, its loads or this latency.
  static constexpr double kLatency = 5;
  static constexpr double kBroadcast = 0.5;
  static constexpr double kUnalignedLoad = 1.7;  // most cross a cache line
  static constexpr double kLoadFromL2 = 2;
  static constexpr double kLineFromBeyondL2 = 6;
  static constexpr double kSum = 2;  // to start and to store a vector of sums
  static constexpr double kTile = 12;
  static constexpr double kCall = 40;  // of any kernel
  // Copies: a vector of a row, the start of a row, and a value that is transposed or moved alone.
  static constexpr double kCopiedVector = 1.5;
  static constexpr double kCopiedRow = 2;
  static constexpr double kTransposedVector = 5;
  static constexpr double kCopiedValue = 1.2;

  // The floats of a band's inputs and outputs. It stays in L1, unless it has a reason to grow.
  static constexpr double small_band(const Caches& caches) {
    return static_cast<double>(caches.l1) * 0.75 / kFloatBytes;
  }
  static constexpr double large_band(const Caches& caches) {
    return static_cast<double>(caches.l2) * 0.25 / kFloatBytes;
  }
  // The reasons: each band reads all weights, and stages again the inputs that it shares with the
  // next; and lines that are not cut are read in order.
  static constexpr double positions_per_band(const Caches& caches, double weights) {
    return weights * kFloatBytes > static_cast<double>(caches.l2) / 2 ? 384 : 128;
  }
  static constexpr double kStepsPerHalo = 4;
  static constexpr double kWholeLine = 256;
  static constexpr double kLeastBand = 64;  // positions
  // If the groups of a position lie side by side, a band takes whole cache lines of them.
  static constexpr double kBandChannels = 128;
  // Lines near a border can leave out the taps in the padding, but each such choice is a kernel.
  static constexpr Index kMostSkippingTaps = 7;
  static constexpr double kMostShareToSkip = 0.96;
  // A stream is convolved this many outputs at a time, or fewer if they take more new values.
  static constexpr Index kStreamSteps = 64;
  static constexpr Index kStreamValues = 65536;
};
}  // namespace turnpike::detail
