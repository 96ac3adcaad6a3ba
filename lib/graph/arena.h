// Gives each stored value of a schedule its place in one stretch of memory.
//
// A value that is read at a delay is a *line*: its history, followed by a block of new frames. All
// lines of one width lie end to end along the rows of a *sheet*, which is a ring. Every line moves
// on by the frames of each block, into the room that the next one leaves, so no history is ever
// copied. A block's worth of the ring's start is mirrored after its end, so a block is always in
// one piece.
//
// Other values last only from the step that writes them to the last that reads them, and share
// the memory after the sheets.
#pragma once

#include "graph/fusion.h"

namespace turnpike::detail::graph {

// In floats. A place fits 32 bits even as a byte offset, and settling a state fits a load's budget.
inline constexpr Index kLargestArena = Index{1} << 25;

struct Home {
  Index start = 0;  // of the first row
  Index pitch = 0;
  // For a line: the length of the ring, its history, and where its new frames go at first.
  Index ring = 0;
  Index history = 0;
  Index column = 0;
};

struct Arena {
  std::vector<Home> homes;  // for each node that is stored
  Index sheets = 0;         // floats
  Index size = 0;
};

// Without `shares`, no memory is used twice.
Arena lay_out(const Graph& graph, const Schedule& schedule, bool shares);

}  // namespace turnpike::detail::graph
