// Feeds the channels of a file, and the knobs, to an audio model.
#pragma once

#include <turnpike/audio_model.h>

#include <cstdint>
#include <span>
#include <vector>

// Each channel is a stream with a state of its own, and the knobs are the model's further inputs.
// NAM files do not say which inputs are knobs. So if no knobs are given, and the file has a channel
// for each input of such a model, its channels are one stream. Throws std::runtime_error.
class Player {
 public:
  Player(const turnpike::AudioModel& model, std::size_t channels, std::vector<float> knobs);

  [[nodiscard]] std::size_t channels_per_stream() const { return width_; }
  // The outputs of the first stream, then those of the second, and so on.
  [[nodiscard]] std::size_t output_channels() const { return states_.size() * outputs_; }

  // From [frames, channels] to [frames, output_channels], which last until the next call.
  std::span<const float> play(std::span<const float> samples);

 private:
  turnpike::AudioModel model_;
  std::vector<float> knobs_;
  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t width_ = 1;
  std::vector<turnpike::AudioState> states_;
  std::vector<float> stream_input_;
  std::vector<float> stream_output_;
  std::vector<float> output_;
  std::uint64_t position_ = 0;
};
