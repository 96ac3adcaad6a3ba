// Takes some streams through one direction of one recurrent layer.
#pragma once

#include "ops/recurrent_stack.h"

namespace turnpike::detail {

// A sequence in memory.
template <typename T>
struct View {
  T* data;
  Index step_stride;
  Index stream_stride;
  Index direction_stride = 0;

  [[nodiscard]] T* at(Index step, Index stream) const {
    return data + step * step_stride + stream * stream_stride;
  }
};

// The steps that go through one layer before the next layer starts.
struct Chunk {
  View<const float> x;
  View<float> y;
  Index first_step;  // in the whole run, which is what lengths count in
  Index steps;
  const std::int32_t* lengths;  // or null

  [[nodiscard]] Index valid_steps(Index stream) const {
    return lengths == nullptr ? steps : std::clamp<Index>(lengths[stream] - first_step, 0, steps);
  }
  [[nodiscard]] Chunk from_stream(Index first) const {
    Chunk rest = *this;
    rest.x.data = x.at(0, first);
    rest.y.data = y.at(0, first);
    if (lengths != nullptr) rest.lengths += first;
    return rest;
  }
};

// Neighbouring streams of a batch, counted from the first of them.
struct Streams {
  Chunk chunk;
  Index count;
  float* h;
  float* c;
  Index state_rows;   // of h or c, from one stream to the next
  float* scratch;     // scratch_per_stream() for each
  Index block_steps;  // the most steps of one input product
  bool backwards;     // the panel order of the first step
};

// For the chunk's first stream, whose x is what the pass's sequence kernel takes.
SequenceShape::Args sequence_args(const Pass& pass, const Chunk& chunk, float* h, float* c);

// In floats, and whole cache lines.
Index scratch_per_stream(const RecurrentStack& stack, Index block_steps);

void run_pass(const RecurrentStack& stack, const Pass& pass, const Executor& executor,
              const Streams& streams);

}  // namespace turnpike::detail
