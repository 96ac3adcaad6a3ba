// The signal kernel runs one step of an audio model: a product with time in the lanes, and then a
// program. A *signal* is a row of frames for each channel, and its *pitch* is the floats from one
// row to the next. For each output o and frame t,
//
//   sum[o][t] = bias[o] + the sum over the taps, and over their channels c, of
//               weights[k][o] * tap[c][t]
//
// A tap is a signal at some delay. Unlike those of product.h, taps come from several signals and
// get their places at run time, so all layers of one width share a kernel whatever their dilations.
// Each sum is taken in the same order whatever the tile, so the number of frames changes no bit.
#pragma once

#include "contract/program.h"

namespace turnpike::detail {

struct SignalShape {
  static constexpr const char* kName = "signal";
  // A call takes up to a block of frames. It may read and write on to the end of the last granule.
  static constexpr Index kBlock = 64;
  static constexpr Index kGranule = kMaxLanes;
  // The program's operands: some signals, the sums, and scalars that differ by output. A signal of
  // pitch 0 has one row, which serves all outputs.
  static constexpr int kMostSignals = 6;
  static constexpr int kSums = kMostSignals;
  static constexpr int kScalars = kMostSignals + 1;

  struct Args {
    float* memory;
    // Where each of the program's signals starts in the memory, and then each tap; in floats.
    const std::int32_t* places;
    // Rows of one value for each output: the scalars, the bias, and a row for each step of the
    // depth. A vector of padding follows.
    const float* weights;
    Index frames;  // at least 1
  };

  // Neighbouring taps of one layout.
  struct Taps {
    Index count;
    Index channels;
    Index pitch;
    auto operator<=>(const Taps&) const = default;
  };
  // The sums that are in registers at one time. The outputs are dealt evenly into `panels`, of
  // which the first ones get one more.
  struct Tile {
    Index panels;
    int vectors;
    auto operator<=>(const Tile&) const = default;
  };
  // What the program comes down to, if that is little: signal 0 = the sums, or those plus signal 1.
  enum class Ending { program, sums, sums_plus_signal };

  Index outputs = 1;
  std::vector<Taps> taps = {};  // without any, there are no sums and no bias
  Program program = {};
  Ending ending = Ending::program;
  std::vector<Index> pitches = {};  // of the program's signals
  Index scalars = 0;
  // The wide tile takes frames while it can be filled. The narrow one divides a granule.
  Tile wide = {1, 1};
  Tile narrow = {1, 1};
  auto operator<=>(const SignalShape&) const = default;
};

}  // namespace turnpike::detail
