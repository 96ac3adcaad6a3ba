// The data behind Recurrent and RecurrentState.
#pragma once

#include <array>
#include <vector>

#include "ops/packing.h"
#include "runtime/planner.h"
#include "turnpike/recurrent.h"

namespace turnpike::detail {

struct PackedStage {
  PackedMatrix packed;
  Kernel<StageShape> kernel;
};

// One direction of one layer.
struct Pass {
  bool reverse = false;
  // The input sums of all stages, side by side, with every bias that can be added early.
  PackedMatrix input;
  Kernel<DenseShape> input_kernel;
  std::vector<PackedStage> stages;  // one or two
  AlignedBuffer peepholes;
  // For a small layer.
  Kernel<SequenceShape> sequence;
  AlignedBuffer sequence_weights;
};

struct RecurrentData : PlanData {
  RecurrentDesc desc;
  Index directions = 1;
  Index h_size = 0;          // the projection's, if there is one
  Index c_size = 0;          // 0 unless the cell is an LSTM
  Index slot_size = 0;       // as in StageShape
  std::vector<Pass> passes;  // [layer][direction]
};

// What one direction works in. Each has its own, so that two threads can take one each.
struct PassScratch {
  AlignedBuffer sums;  // [block_steps][batch][columns]
  AlignedBuffer rows;  // [2][batch] state rows, for before and after a step
};

struct StateData {
  std::shared_ptr<const PlanData> owner;
  RecurrentStateDesc desc;
  std::vector<float> h;
  std::vector<float> c;
  Index block_steps = 1;  // of one input product
  Index chunk_steps = 0;  // that a stack takes through all its layers at once; 0 for a single layer
  std::array<PassScratch, 2> scratch;
  std::array<AlignedBuffer, 2> between_layers;  // [chunk_steps][batch][directions][h_size]
  bool backwards = false;                       // the panel order that the next run starts with

  [[nodiscard]] const RecurrentData& plan() const {
    return static_cast<const RecurrentData&>(*owner);
  }
  // The row of h or c that belongs to a pass and a batch item.
  [[nodiscard]] Index row(Index pass, Index item) const {
    return desc.layout == StateLayout::layer_major ? pass * desc.batch + item
                                                   : item * std::ssize(plan().passes) + pass;
  }
};

}  // namespace turnpike::detail
