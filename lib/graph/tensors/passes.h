// The passes that network.h lists, as far as they stand alone. The others are choices of lowering.h
// and arena.h.
#pragma once

#include "graph/tensors/jobs.h"

namespace turnpike::detail::tensors {

// These replace nodes where they stand, and leave behind what nothing reads any more.
void fold_scales(Graph& graph);
void find_norms(Graph& graph);

void trim(Schedule& schedule, const Tuning& tuning);
void fuse_epilogues(Schedule& schedule, const Tuning& tuning);
void write_in_place(Schedule& schedule, const Tuning& tuning);

// Lays out the constants of each formula as its result lies. Jobs count on this.
void fit_constants(Schedule& schedule, const Tuning& tuning);

}  // namespace turnpike::detail::tensors
