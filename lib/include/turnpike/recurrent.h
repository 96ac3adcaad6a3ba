// LSTM, GRU and RNN layers, from weights as ONNX, PyTorch or Keras saved them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

enum class Cell { lstm, gru, rnn };

enum class Direction { forward, reverse, bidirectional };

enum class SequenceLayout {
  time_major,        // x [steps, batch, input], y [steps, batch, directions, output]
  batch_major,       // x [batch, steps, input], y [batch, steps, directions, output]
  time_major_split,  // x [steps, batch, input], y [steps, directions, batch, output], as in ONNX
};

enum class GruReset {
  by_format,  // before for ONNX; after for PyTorch and Keras
  before,     // Keras's reset_after=False
  after,      // ONNX's linear_before_reset=1
};

struct RecurrentDesc {
  Cell cell = Cell::lstm;
  std::int64_t input_size = 0;
  std::int64_t hidden_size = 0;
  std::int64_t layers = 1;
  Direction direction = Direction::forward;
  SequenceLayout layout = SequenceLayout::time_major;
  std::int64_t projection_size = 0;  // LSTM: the size of h if it is projected, or 0
  GruReset gru_reset = GruReset::by_format;
  bool coupled_gates = false;  // LSTM: f = 1 - i
  CellActivations activations = {};
  // For the second direction of a bidirectional layer; unset means the same as the first.
  std::optional<CellActivations> reverse_activations = {};
  std::optional<float> clip = {};  // bounds the argument of each gate and of the candidate
  // The share of the old c and h that the state keeps at each step.
  float zoneout_cell = 0;
  float zoneout_hidden = 0;
  WeightStorage storage = WeightStorage::f32;
};

// The tensors of one direction of one layer, or of both directions one after the other, as ONNX
// has them. Biases and peepholes may be empty.
struct RecurrentWeights {
  WeightFormat format = WeightFormat::pytorch;
  std::span<const float> input = {};           // weight_ih, W, kernel
  std::span<const float> recurrent = {};       // weight_hh, R, recurrent_kernel
  std::span<const float> input_bias = {};      // PyTorch's bias_ih
  std::span<const float> recurrent_bias = {};  // PyTorch's bias_hh
  std::span<const float> bias = {};            // ONNX's B or Keras's bias, in place of those two
  std::span<const float> peepholes = {};       // ONNX's P: [3, hidden] in the order i, o, f
  std::span<const float> projection = {};      // PyTorch's weight_hr: [projection, hidden]
};

enum class StateLayout {
  layer_major,  // [layers * directions, batch, size]
  batch_major,  // [batch, layers * directions, size], as in ONNX with layout=1
};

struct RecurrentStateDesc {
  std::int64_t batch = 1;
  // The longest run, or 0 for any length. A stack of bidirectional layers needs a limit; for the
  // others, a small one saves scratch memory.
  std::int64_t max_steps = 0;
  StateLayout layout = StateLayout::layer_major;
};

namespace detail {
struct StateData;
}

// h, c and scratch for one batch of streams. It starts at zero, and one thread uses it at a time.
class TURNPIKE_API RecurrentState {
 public:
  RecurrentState(RecurrentState&& other) noexcept;
  RecurrentState& operator=(RecurrentState&& other) noexcept;
  ~RecurrentState();

  // The live values, to read or to set. c is empty unless the cell is an LSTM.
  [[nodiscard]] std::span<float> h() noexcept;
  [[nodiscard]] std::span<float> c() noexcept;
  [[nodiscard]] std::span<const float> h() const noexcept;
  [[nodiscard]] std::span<const float> c() const noexcept;

  // Sets h and c to zero, for all items of the batch or for one.
  void reset() noexcept;
  Status reset(std::int64_t item) noexcept;
  // Takes h and c from a state of the same sizes and layout.
  Status copy_from(const RecurrentState& other) noexcept;

 private:
  friend class Recurrent;
  explicit RecurrentState(std::unique_ptr<detail::StateData> data) noexcept;
  std::unique_ptr<detail::StateData> data_;
};

class TURNPIKE_API Recurrent : public Plan {
 public:
  using Plan::Plan;
  static Result<Recurrent> create(const RecurrentDesc& desc, const RecurrentWeights& weights,
                                  const Options& options = {}) noexcept;
  // Takes an entry per layer, or one per layer and direction with forward before reverse.
  static Result<Recurrent> create(const RecurrentDesc& desc,
                                  std::span<const RecurrentWeights> weights,
                                  const Options& options = {}) noexcept;

  // The state serves this plan and its copies.
  Result<RecurrentState> make_state(const RecurrentStateDesc& desc = {}) const noexcept;

  // The size of x gives the number of steps. `lengths`, if not empty, holds the valid steps of each
  // batch item; outputs past them are 0.
  Status run(std::span<const float> x, std::span<float> y, RecurrentState& state,
             std::span<const std::int32_t> lengths = {}) const noexcept;
};

}  // namespace turnpike
