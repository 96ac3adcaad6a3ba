// The same network as in silero.h, straight from silero_vad.onnx.
#pragma once

#include <turnpike/network.h>

#include <algorithm>
#include <array>
#include <stdexcept>

// Throws std::runtime_error.
class SileroOnnx {
 public:
  static constexpr std::size_t kFrame = 512;

  SileroOnnx(const std::string& path, turnpike::WeightStorage storage)
      : network_(
            turnpike::Network::load(path, {.shapes = {{"input", {1, 576}}, {"state", {2, 1, 128}}},
                                           .constants = {{"sr", 16000}},
                                           .carry = {{"stateN", "state"}},
                                           .storage = storage})),
        state_(network_ ? network_->make_state() : network_.error()) {
    if (!state_) throw std::runtime_error(path + ": " + state_.error().message());
  }

  // The probability of speech. Allocates nothing.
  float step(std::span<const float, kFrame> frame) {
    // The network also sees the last 64 samples of the frame before.
    std::copy(samples_.begin() + kFrame, samples_.end(), samples_.begin());
    std::ranges::copy(frame, samples_.end() - kFrame);
    float probability = 0;
    const turnpike::Status status = network_->run({samples_}, {{&probability, 1}}, *state_);
    if (!status) throw std::runtime_error(status.message());
    return probability;
  }

  [[nodiscard]] std::vector<turnpike::Plan> plans() const { return {*network_}; }

 private:
  turnpike::Result<turnpike::Network> network_;
  turnpike::Result<turnpike::NetworkState> state_;
  std::array<float, 576> samples_ = {};
};
