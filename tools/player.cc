#include "player.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "text.h"

Player::Player(const turnpike::AudioModel& model, std::size_t channels, std::vector<float> knobs)
    : model_(model),
      knobs_(std::move(knobs)),
      inputs_(static_cast<std::size_t>(model.info().input_channels)),
      outputs_(static_cast<std::size_t>(model.info().output_channels)) {
  const bool may_be_all_audio = model.info().format == "NAM" && knobs_.empty();
  if (may_be_all_audio && channels == inputs_) width_ = channels;
  if (width_ + knobs_.size() != inputs_) {
    std::string message = "the model has " + counted(inputs_ - 1, "knob") + ", but --knobs gives " +
                          std::to_string(knobs_.size());
    if (knobs_.empty()) {
      message += "; try --knobs 0.5";
      for (std::size_t i = 2; i < inputs_; ++i) message += ",0.5";
    }
    if (may_be_all_audio)
      message += ", or a file of " + counted(inputs_, "channel") + " if all its inputs are audio";
    throw std::runtime_error(message);
  }
  for (std::size_t stream = 0; stream < channels / width_; ++stream) {
    auto state = model.make_state();
    if (!state) throw std::runtime_error(state.error().message());
    states_.push_back(*std::move(state));
  }
}

std::span<const float> Player::play(std::span<const float> samples) {
  const std::size_t streams = states_.size();
  const std::size_t frames = samples.size() / (streams * width_);
  stream_input_.resize(frames * inputs_);
  stream_output_.resize(frames * outputs_);
  output_.resize(frames * streams * outputs_);
  for (std::size_t stream = 0; stream < streams; ++stream) {
    for (std::size_t t = 0; t < frames; ++t) {
      const float* audio = &samples[(t * streams + stream) * width_];
      std::ranges::copy(knobs_, std::copy_n(audio, width_, &stream_input_[t * inputs_]));
    }
    const turnpike::Status status = model_.run(stream_input_, stream_output_, states_[stream]);
    if (status.code() == turnpike::ErrorCode::not_finite) {
      const double seconds = static_cast<double>(position_) / model_.info().sample_rate;
      throw std::runtime_error("the model gave NaN or infinity on channel " +
                               std::to_string(stream + 1) + ", soon after " +
                               number(std::floor(seconds * 100) / 100) + " s");
    }
    if (!status) throw std::runtime_error(status.message());
    for (std::size_t t = 0; t < frames; ++t) {
      std::copy_n(&stream_output_[t * outputs_], outputs_,
                  &output_[(t * streams + stream) * outputs_]);
    }
  }
  position_ += frames;
  return output_;
}
