// Gives each store of a schedule its place in memory.
#pragma once

#include "graph/tensors/jobs.h"

namespace turnpike::detail::tensors {

// In floats, so that a place fits 32 bits even as a byte offset.
inline constexpr Index kLargestArena = Index{1} << 28;
void check_state_size(Index floats);

// Floats for each value.
constexpr Index width_of(Type type) { return type == Type::int64 ? 2 : 1; }

// In floats, and whole cache lines.
struct Arena {
  Indices starts;     // of the stores that are not constant
  Index carried = 0;  // those with partners come first
  Index size = 0;
};

// With `shares`, a store lasts only from its first job to its last.
Arena lay_out(const Schedule& schedule, bool shares);

}  // namespace turnpike::detail::tensors
