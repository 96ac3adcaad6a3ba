// The Silero voice-activity network for 16 kHz audio, one frame at a time.
#pragma once

#include <turnpike/turnpike.h>

#include <array>
#include <vector>

#include "safetensors.h"

class Silero {
 public:
  static constexpr int kSampleRate = 16000;
  static constexpr std::size_t kFrame = 512;

  // Throws std::runtime_error if a tensor is missing or misshapen, or if a plan cannot be made.
  Silero(const safetensors::File& weights, turnpike::WeightStorage storage,
         const turnpike::Options& options = {});

  // The probability of speech. Allocates nothing.
  float step(std::span<const float, kFrame> frame);

  [[nodiscard]] std::vector<turnpike::Plan> plans() const;

 private:
  static constexpr std::size_t kContext = 64;
  static constexpr std::size_t kBins = 129;
  static constexpr std::size_t kColumns = 4;
  static constexpr std::size_t kHidden = 128;

  // With one column of channels after another, a window of 3 columns is a row of a dense layer.
  struct Convolution {
    turnpike::Dense dense;
    std::size_t in_channels;
    std::size_t columns;
    std::vector<float> input;  // between two columns of zeros

    std::span<float> inner() {
      return std::span(input).subspan(in_channels, columns * in_channels);
    }
  };

  turnpike::Dense stft_;
  std::vector<Convolution> convolutions_;
  turnpike::Recurrent lstm_;
  turnpike::RecurrentState state_;
  turnpike::Elementwise relu_;
  turnpike::Dense head_;
  std::array<float, kContext + kFrame + kContext> samples_ = {};
};
