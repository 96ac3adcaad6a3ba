// Takes a call through the layers and directions of a stack, and shares it among threads.
#include "ops/recurrent_layer.h"

#include "runtime/parallel.h"
#include "runtime/validation.h"

namespace turnpike::detail {

RecurrentLayer::RecurrentLayer(const RecurrentStack& stack, const RecurrentStateDesc& desc)
    : stack_(stack), desc_(desc) {
  const bool stacked = stack.desc.layers > 1;
  const bool needs_whole_sequence = stacked && stack.directions == 2;
  check_dimension("batch", desc.batch);
  check_dimension("max_steps", desc.max_steps);
  check_enum("layout", desc.layout, StateLayout::batch_major);
  require(!needs_whole_sequence || desc.max_steps > 0,
          {"max_steps: got 0, expected the longest run: a stack of bidirectional layers keeps "
           "whole sequences"});

  const Index passes = std::ssize(stack.passes);
  pass_rows_ = desc.layout == StateLayout::layer_major ? desc.batch : 1;
  stream_rows_ = desc.layout == StateLayout::layer_major ? 1 : passes;
  block_steps_ = std::max<Index>(1, stack.input_rows / std::max<Index>(1, desc.batch));
  if (desc.max_steps > 0) block_steps_ = std::min(block_steps_, desc.max_steps);
  if (stacked) chunk_steps_ = needs_whole_sequence ? desc.max_steps : block_steps_;

  between_values_ =
      round_up(checked_count("scratch", {chunk_steps_, desc.batch, stack.directions, stack.h_size}),
               kMaxLanes);
  stream_scratch_ = scratch_per_stream(stack, block_steps_);
  between_offset_ = checked_count("scratch", {stack.directions, desc.batch, stream_scratch_});
  const Index between = std::min<Index>(stack.desc.layers - 1, 2) * between_values_;
  needs_.scratch = checked_count("scratch", {between_offset_ + between});
  h_values_ = checked_count("h", {passes, desc.batch, stack.h_size});
  c_values_ = checked_count("c", {passes, desc.batch, stack.c_size});
  c_offset_ = round_up(h_values_, kMaxLanes);
  needs_.state = checked_count("the state", {c_offset_ + c_values_ + 1});
}

// Threads take whole directions, or parts of the batch, because those never wait for each other.
// They take panels where that leaves threads idle, or where each would read all of a large matrix.
Index RecurrentLayer::independent_tasks(const Pass& pass, Index steps) const {
  const Executor& executor = stack_.executor;
  const Index directions = stack_.directions;
  const Product& recurrent = pass.by_units.stages[0].product;
  const double work =
      static_cast<double>(directions) * (pass.by_units.input.work(steps * desc_.batch) +
                                         static_cast<double>(steps) * recurrent.work(desc_.batch));
  const bool large = task_count(executor, recurrent.panels(), recurrent.work(1)) > 1;
  if (!large) return task_count(executor, directions * desc_.batch, work);
  return executor.threads == static_cast<std::size_t>(directions) ? directions : 1;
}

// Both directions of one layer of the stack.
void RecurrentLayer::run_level(const Call& call, Index level, const Chunk& chunk) const {
  const Index batch = desc_.batch;
  const Index first_pass = level * stack_.directions;
  const Index tasks = stack_.executor.threads > 1 && !stack_.has_one_batch
                          ? independent_tasks(stack_.passes[first_pass], chunk.steps)
                          : 1;
  split(stack_.executor, tasks, stack_.directions * batch, [&](Index begin, Index end) {
    const Executor inner = tasks == 1 ? stack_.executor : Executor{};
    for (Index d = 0; d < stack_.directions; ++d) {
      const Index first = std::max<Index>(begin - d * batch, 0);
      const Index count = std::min(end - d * batch, batch) - first;
      if (count <= 0) continue;
      const Index first_row = row(first_pass + d, first);
      Streams streams = {chunk.from_stream(first),
                         count,
                         call.state + first_row * stack_.h_size,
                         call.state + c_offset_ + first_row * stack_.c_size,
                         stream_rows_,
                         call.scratch + (d * batch + first) * stream_scratch_,
                         block_steps_,
                         call.state[needs_.state - 1] != 0};
      streams.chunk.y.data += d * chunk.y.direction_stride;
      run_pass(stack_, stack_.passes[first_pass + d], inner, streams);
    }
  });
}

// The upper layer stays a step behind, so the first step and the last have no partner.
void RecurrentLayer::run_two_levels(const Call& call, Index level, const Chunk& lower,
                                    const Chunk& upper) const {
  const auto args = [&](Index pass, const Chunk& chunk) {
    return sequence_args(stack_.passes[pass], chunk, call.state + pass * stack_.h_size,
                         call.state + c_offset_ + pass * stack_.c_size);
  };
  const auto part = [](SequenceShape::Args whole, Index first, Index steps) {
    whole.x += first * whole.x_stride;
    whole.y += first * whole.y_stride;
    whole.steps = steps;
    return whole;
  };
  const SequenceShape::Args below = args(level, lower);
  const SequenceShape::Args above = args(level + 1, upper);
  const Index paired = lower.steps - 1;
  const SequenceShape::Args pair[] = {part(below, 1, paired), part(above, 0, paired)};
  stack_.passes[level].sequence(part(below, 0, 1));
  stack_.passes[level].two_layers(pair[0]);
  stack_.passes[level + 1].sequence(part(above, paired, 1));
}

void RecurrentLayer::run(const Call& call) const noexcept {
  const Index steps = call.count;
  const Index batch = desc_.batch;
  const Index in = stack_.desc.input_size;
  const Index h = stack_.h_size;
  const Index out = stack_.directions * h;
  View<const float> input = {call.input(0), batch * in, in};
  View<float> output = {call.output(1), batch * out, out, h};
  if (stack_.desc.layout == SequenceLayout::batch_major) {
    input = {input.data, in, steps * in};
    output = {output.data, out, steps * out, h};
  } else if (stack_.desc.layout == SequenceLayout::time_major_split) {
    output = {output.data, batch * out, h, batch * h};
  }

  const Index longest = chunk_steps_ != 0 ? chunk_steps_ : steps;
  for (Index done = 0; done < steps; done += longest) {
    const Index count = std::min(longest, steps - done);
    const Index first = stack_.desc.direction == Direction::reverse ? steps - done - count : done;
    Chunk chunk = {input, output, first, count, call.input<std::int32_t>(2)};
    chunk.x.data = input.at(first, 0);
    // Each layer reads what the one before has written.
    const auto next_chunk = [&](Index level) {
      Chunk own = chunk;
      own.y.data = output.at(first, 0);
      if (level + 1 < stack_.desc.layers)
        own.y = {call.scratch + between_offset_ + level % 2 * between_values_, batch * out, out, h};
      chunk.x = {own.y.data, batch * out, out};
      return own;
    };
    const bool may_pair = batch == 1 && count > 1 && chunk.lengths == nullptr;
    for (Index level = 0; level < stack_.desc.layers; ++level) {
      const Chunk own = next_chunk(level);
      if (may_pair && stack_.passes[level].two_layers) {
        run_two_levels(call, level, own, next_chunk(level + 1));
        ++level;
      } else {
        run_level(call, level, own);
      }
    }
  }
  float& backwards = call.state[needs_.state - 1];
  if (steps % 2 != 0) backwards = backwards != 0 ? 0 : 1;
}

}  // namespace turnpike::detail
