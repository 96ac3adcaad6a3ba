// A graph as a flat list of layers over one arena, which takes a signal a block at a time.
#pragma once

#include "graph/arena.h"
#include "graph/passes.h"
#include "ops/recurrent_stack.h"
#include "ops/signal_layer.h"

namespace turnpike::detail::graph {

// How long a recurrent layer hears silence before it counts as settled. After 2,048 frames, a
// high-gain model can still be 1e-2 away.
inline constexpr Index kSettlingFrames = 24000;

// The memory of one stream: the layers' states, the arena, and the layers' scratch.
struct Stream {
  AlignedBuffer memory;
  std::vector<std::int32_t> places;  // of the operands of all steps, in the arena
};

class Player {
 public:
  Player(Planner& planner, Graph graph, LeftOut left_out);

  [[nodiscard]] Index steps() const { return std::ssize(steps_); }
  [[nodiscard]] std::string name(Index step) const { return steps_[step].layer->name(); }

  // The stream is settled.
  [[nodiscard]] Stream make_stream() const;
  void reset(Stream& stream) const noexcept;
  void copy(const Stream& from, Stream& to) const noexcept;

  // Buffers are [frames, channels]. The caller has set the floating-point mode.
  void run(const float* input, float* output, Index frames, Stream& stream) const noexcept;
  // The same, and adds each step's time to `seconds`.
  void profile(const float* input, float* output, Index frames, Stream& stream,
               double* seconds) const noexcept;

 private:
  // A stored value, or some of its channels, as an operand.
  struct Operand {
    std::int32_t place = 0;  // in Stream::places
    std::int32_t channels = 0;
    std::int32_t pitch = 0;
    // If a line is written: where the row of the ring starts, its length, and the line's history.
    std::int32_t start = 0;
    std::int32_t ring = 0;
    std::int32_t history = 0;
  };
  // A signal layer, or one that takes and gives [frames, channels].
  struct Step {
    std::unique_ptr<const Layer> layer;
    Operand input = {};  // these three serve the second kind
    Operand output = {};
    Index state = 0;
  };
  // What every block reads of a step. The histories push it out of L1, so it is kept small.
  struct Cue {
    SignalLayer::Entry signal;  // or empty
    std::int32_t first_place;
    std::int32_t lines;  // that it writes: the next so many of lines_
  };
  struct Run {
    std::int32_t count;
    float value;
  };
  struct Planning;
  static constexpr Index kPlacesPerRound = 4;  // the lists are padded to this

  template <typename AfterWrite, typename AfterStep>
  void run_block(const float* input, float* output, Index frames, Stream& stream,
                 const AfterWrite& after_write, const AfterStep& after_step) const;
  template <typename AfterStep>
  void run_blocks(const float* input, float* output, Index frames, Stream& stream,
                  const AfterStep& after_step) const;
  void run_by_frames(const Step& step, Index frames, Stream& stream) const;
  void read(const Operand& from, float* to, Index frames, const Stream& stream) const;
  void write(const float* from, const Operand& to, Index frames, Stream& stream) const;
  void mirror(const Operand& line, Index column, Index frames, Stream& stream) const;
  void advance(Index frames, Stream& stream) const;
  void settle(const std::vector<float>& start, Index look_back);
  [[nodiscard]] float* arena(const Stream& stream) const { return stream.memory.data() + states_; }

  std::vector<std::unique_ptr<const RecurrentStack>> stacks_;
  std::vector<Step> steps_;
  std::vector<Cue> cues_;
  std::vector<Operand> lines_;
  Operand input_;
  Operand output_;
  Kernel<CopyShape> copy_;
  Kernel<CopyShape> transpose_;

  // In floats. The states and the sheets are all that one block leaves for the next.
  Index states_ = 0;
  Index sheets_ = 0;
  Index arena_ = 0;
  Index frames_buffer_ = 0;  // there are two, before the scratch
  Index scratch_ = 0;

  // For each place, its ring's length and end; or 0, if it does not move.
  std::vector<std::int32_t> rings_;
  std::vector<std::int32_t> ring_ends_;
  // The settled stream. Its histories are mostly constant, so they are kept as runs.
  std::vector<std::int32_t> settled_places_;
  std::vector<Run> settled_;
};

}  // namespace turnpike::detail::graph
