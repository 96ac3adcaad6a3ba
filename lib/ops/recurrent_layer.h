#pragma once

#include "ops/recurrent_pass.h"
#include "runtime/layer.h"

namespace turnpike::detail {

// A stack of recurrent layers for a batch of streams. The stack must outlive it.
// Operands: x, y, and the streams' lengths or null. The count is that of the steps.
class RecurrentLayer final : public Layer {
 public:
  RecurrentLayer(const RecurrentStack& stack, const RecurrentStateDesc& desc);

  [[nodiscard]] const RecurrentStack& stack() const { return stack_; }
  [[nodiscard]] const RecurrentStateDesc& desc() const { return desc_; }

  // The state is h, then c, and then one value that says which way the next run walks its panels.
  [[nodiscard]] std::span<float> h(float* state) const {
    return {state, static_cast<std::size_t>(h_values_)};
  }
  [[nodiscard]] std::span<float> c(float* state) const {
    return {state + c_offset_, static_cast<std::size_t>(c_values_)};
  }
  // The row of h or c that belongs to a pass and a stream.
  [[nodiscard]] Index row(Index pass, Index stream) const {
    return pass * pass_rows_ + stream * stream_rows_;
  }

  [[nodiscard]] std::string name() const override { return stack_.name(); }
  [[nodiscard]] Needs needs() const override { return needs_; }
  void run(const Call& call) const noexcept override;

 private:
  [[nodiscard]] Index independent_tasks(const Pass& pass, Index steps) const;
  void run_level(const Call& call, Index level, const Chunk& chunk) const;
  void run_two_levels(const Call& call, Index level, const Chunk& lower, const Chunk& upper) const;

  const RecurrentStack& stack_;
  RecurrentStateDesc desc_;
  Index pass_rows_ = 0;
  Index stream_rows_ = 0;
  Index h_values_ = 0;
  Index c_offset_ = 0;
  Index c_values_ = 0;
  Index block_steps_ = 1;  // of one input product
  Index chunk_steps_ = 0;  // that go through all layers at once; 0 for a single layer
  // The scratch: each direction's part for each stream, so that threads can take any of them, and
  // then up to two buffers between layers, each [chunk_steps][batch][directions][h_size].
  Index stream_scratch_ = 0;
  Index between_offset_ = 0;
  Index between_values_ = 0;
  Needs needs_;
};

}  // namespace turnpike::detail
