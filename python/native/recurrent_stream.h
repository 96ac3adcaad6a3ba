// A recurrent layer with one state, whose batch and scratch follow the calls.
#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "array.h"
#include "gil.h"
#include "settings.h"
#include "turnpike/recurrent.h"

namespace turnpike::python {

inline void read(py::handle settings, const char* field, CellActivations& activations) {
  const py::object roles = settings[field];
  if (roles.contains("gate")) read(roles, "gate", activations.gate);
  if (roles.contains("candidate")) read(roles, "candidate", activations.candidate);
  if (roles.contains("output")) read(roles, "output", activations.output);
}

class RecurrentStream {
 public:
  RecurrentStream(const Recurrent& plan, const RecurrentDesc& desc)
      : plan_(plan),
        desc_(desc),
        sizes_(sizes_for(1, 1)),
        state_(checked(without_gil([&] { return plan.make_state(sizes_); }))) {}

  static std::unique_ptr<RecurrentStream> create(py::handle settings) {
    const RecurrentDesc desc = read_desc(settings);
    Weights held;
    std::vector<RecurrentWeights> weights;
    for (const py::handle entry : py::list(settings["weights"])) {
      weights.push_back({.input = held.borrow(entry, "input"),
                         .recurrent = held.borrow(entry, "recurrent"),
                         .input_bias = held.borrow(entry, "input_bias"),
                         .recurrent_bias = held.borrow(entry, "recurrent_bias"),
                         .bias = held.borrow(entry, "bias"),
                         .peepholes = held.borrow(entry, "peepholes"),
                         .projection = held.borrow(entry, "projection")});
      read(settings, "format", weights.back().format);
    }
    const Options options = read_options(settings);
    return std::make_unique<RecurrentStream>(
        checked(without_gil([&] { return Recurrent::create(desc, weights, options); })), desc);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }

  py::object run(py::handle input) { return run_with_lengths(input, {}); }

  py::object run_with_lengths(py::handle input, const std::vector<std::int32_t>& lengths) {
    Array x;
    if (!x.borrow(input)) return py::none();
    const Sizes shape = x.shape();
    const bool has_batch = shape.size() == 3;
    if ((!has_batch && shape.size() != 2) || shape.back() != desc_.input_size) return py::none();
    const bool batch_is_first = has_batch && desc_.layout == SequenceLayout::batch_major;
    const Py_ssize_t steps = shape[batch_is_first ? 1 : 0];
    const Py_ssize_t batch = has_batch ? shape[batch_is_first ? 0 : 1] : 1;

    Array y;
    py::object output = y.create(output_shape(shape));
    check(without_gil(mutex_, [&] {
      Status status = make_room("x", batch, steps);
      if (status) status = plan_.run(x.values(), y.values(), state_, lengths);
      if (status) is_fresh_ = false;
      return status;
    }));
    return output;
  }

  // `part` is "h" or "c".
  py::object get(const std::string& part) {
    // The batch is known only under the lock, where no array can be made.
    std::vector<float> values;
    Py_ssize_t shape[] = {static_cast<Py_ssize_t>(desc_.layers) * directions(), 0,
                          part == "h" ? h_size() : static_cast<Py_ssize_t>(desc_.hidden_size)};
    check(without_gil(mutex_, [&] {
      values.assign(live(part).begin(), live(part).end());
      shape[1] = static_cast<Py_ssize_t>(sizes_.batch);
      return Status();
    }));
    Array array;
    py::object result = array.create(to_shape(shape));
    std::ranges::copy(values, array.values().begin());
    return result;
  }

  void set(const std::string& part, py::handle values, std::int64_t batch) {
    Array array;
    array.require(values);
    check(without_gil(mutex_, [&] {
      if (const Status status = make_room(part, batch, 1); !status) return status;
      if (array.values().size() != live(part).size()) {
        return Status(ErrorCode::size_mismatch, part + ": got the wrong number of values");
      }
      std::ranges::copy(array.values(), live(part).begin());
      is_fresh_ = false;
      return Status();
    }));
  }

  void reset(std::optional<std::int64_t> item) {
    check(without_gil(mutex_, [&] {
      if (item) return state_.reset(*item);
      state_.reset();
      is_fresh_ = true;
      return Status();
    }));
  }

  std::unique_ptr<RecurrentStream> copy() {
    auto other = std::make_unique<RecurrentStream>(plan_, desc_);
    check(without_gil(mutex_, [&] {
      if (const Status status = other->make_room("x", sizes_.batch, 1); !status) return status;
      other->is_fresh_ = is_fresh_;
      return other->state_.copy_from(state_);
    }));
    return other;
  }

 private:
  static RecurrentDesc read_desc(py::handle settings) {
    RecurrentDesc desc;
    read(settings, "cell", desc.cell);
    read(settings, "input_size", desc.input_size);
    read(settings, "hidden_size", desc.hidden_size);
    read(settings, "layers", desc.layers);
    read(settings, "direction", desc.direction);
    read(settings, "layout", desc.layout);
    read(settings, "projection_size", desc.projection_size);
    read(settings, "gru_reset", desc.gru_reset);
    read(settings, "coupled_gates", desc.coupled_gates);
    read(settings, "activations", desc.activations);
    if (settings.contains("reverse_activations")) {
      read(settings, "reverse_activations", desc.reverse_activations.emplace());
    }
    read(settings, "clip", desc.clip);
    read(settings, "zoneout_cell", desc.zoneout_cell);
    read(settings, "zoneout_hidden", desc.zoneout_hidden);
    read(settings, "storage", desc.storage);
    return desc;
  }

  [[nodiscard]] Py_ssize_t directions() const {
    return desc_.direction == Direction::bidirectional ? 2 : 1;
  }
  [[nodiscard]] Py_ssize_t h_size() const {
    return static_cast<Py_ssize_t>(desc_.projection_size != 0 ? desc_.projection_size
                                                              : desc_.hidden_size);
  }
  std::span<float> live(const std::string& part) { return part == "h" ? state_.h() : state_.c(); }

  [[nodiscard]] py::object output_shape(Sizes input) const {
    if (desc_.layout != SequenceLayout::time_major_split) {
      const Py_ssize_t joined[] = {directions() * h_size()};
      return to_shape(input.first(input.size() - 1), joined);
    }
    const Py_ssize_t split[] = {input[0], directions(), input[1]};
    const Py_ssize_t size[] = {h_size()};
    return to_shape(Sizes(split).first(input.size()), size);
  }

  // Only a stack of bidirectional layers needs scratch for the whole sequence.
  [[nodiscard]] RecurrentStateDesc sizes_for(std::int64_t batch, std::int64_t steps) const {
    const bool has_limit = desc_.layers > 1 && directions() == 2;
    return {.batch = batch, .max_steps = has_limit ? std::max<std::int64_t>(steps, 1) : 0};
  }

  Status make_room(const std::string& argument, std::int64_t batch, std::int64_t steps) {
    const RecurrentStateDesc needed = sizes_for(batch, steps);
    const bool keeps_batch = batch == sizes_.batch;
    if (keeps_batch && needed.max_steps <= sizes_.max_steps) return {};
    if (!keeps_batch && !is_fresh_) {
      return {ErrorCode::size_mismatch,
              argument + ": got a batch of " + std::to_string(batch) + ", expected the state's " +
                  std::to_string(sizes_.batch) + "; reset() lets the batch change"};
    }
    Result<RecurrentState> made = plan_.make_state(needed);
    if (!made) return made.error();
    if (keeps_batch) {
      if (const Status status = made->copy_from(state_); !status) return status;
    }
    state_ = *std::move(made);
    sizes_ = needed;
    return {};
  }

  Recurrent plan_;
  RecurrentDesc desc_;
  RecurrentStateDesc sizes_;
  RecurrentState state_;
  bool is_fresh_ = true;  // nothing has run or been set since the last reset
  std::mutex mutex_;
};

}  // namespace turnpike::python
