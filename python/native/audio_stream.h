// An audio model with one state.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <mutex>
#include <vector>

#include "array.h"
#include "gil.h"
#include "settings.h"
#include "turnpike/audio_model.h"

namespace turnpike::python {

class AudioStream {
 public:
  explicit AudioStream(const AudioModel& model)
      : model_(model), state_(checked(without_gil([&] { return model.make_state(); }))) {}

  static std::unique_ptr<AudioStream> load(py::handle source, py::handle settings) {
    AudioModelDesc desc;
    read(settings, "size", desc.size);
    read(settings, "sample_rate", desc.sample_rate);
    read(settings, "assumed_rate", desc.assumed_rate);
    const Options options = read_options(settings);
    return std::make_unique<AudioStream>(
        from_file(source, [&](const auto& file) { return AudioModel::load(file, desc, options); }));
  }

  [[nodiscard]] const Plan& plan() const { return model_; }

  [[nodiscard]] py::dict info() const {
    const AudioModelInfo& info = model_.info();
    py::dict fields;
    fields["format"] = to_text(info.format);
    fields["architecture"] = to_text(info.architecture);
    fields["sample_rate"] = info.sample_rate;
    fields["has_stated_rate"] = info.has_stated_rate;
    fields["input_channels"] = info.input_channels;
    fields["output_channels"] = info.output_channels;
    fields["look_back"] = info.look_back;
    fields["is_recurrent"] = info.is_recurrent;
    fields["weights"] = info.weights;
    fields["sizes"] = py::tuple(py::cast(info.sizes));
    fields["metadata"] = to_text(info.metadata, "replace");  // a backslash could break the JSON
    fields["name"] = to_text(info.name);
    fields["author"] = to_text(info.author);
    fields["loudness"] = info.loudness;
    fields["input_level_dbu"] = info.input_level_dbu;
    fields["output_level_dbu"] = info.output_level_dbu;
    return fields;
  }

  py::object run(py::handle samples) {
    Array x;
    if (!x.borrow(samples)) return py::none();
    const AudioModelInfo& info = model_.info();
    const Sizes shape = x.shape();
    const bool has_channels = shape.size() == 2;
    if (shape.size() > 2 || (has_channels ? shape[1] : 1) != info.input_channels) return py::none();

    const Sizes frames = has_channels ? shape.first(1) : shape;
    const Py_ssize_t channels[] = {static_cast<Py_ssize_t>(info.output_channels)};
    Array y;
    py::object output =
        y.create(to_shape(frames, has_channels || channels[0] != 1 ? Sizes(channels) : Sizes()));
    check(without_gil(mutex_, [&] { return model_.run(x.values(), y.values(), state_); }));
    return output;
  }

  void reset() {
    check(without_gil(mutex_, [&] {
      state_.reset();
      return Status();
    }));
  }

  std::unique_ptr<AudioStream> copy() {
    auto other = std::make_unique<AudioStream>(model_);
    check(without_gil(mutex_, [&] { return other->state_.copy_from(state_); }));
    return other;
  }

 private:
  AudioModel model_;
  AudioState state_;
  std::mutex mutex_;
};

}  // namespace turnpike::python
