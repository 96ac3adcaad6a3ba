#include "resampler.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "text.h"

namespace {

// Buffers grow with the ratio. This is far more than from 8 to 768 kHz.
constexpr double kLargestRatio = 256;
constexpr std::size_t kPieceFrames = 4096;

void check(soxr_error_t error) {
  if (error != nullptr) throw std::runtime_error(std::string("cannot resample: ") + error);
}

}  // namespace

Resampler::Resampler(double from, double to, std::size_t channels)
    : channels_(channels), soxr_(nullptr, soxr_delete) {
  if (from == to) return;
  if (std::max(from / to, to / from) > kLargestRatio) {
    throw std::runtime_error("cannot resample from " + number(from) + " Hz to " + number(to) +
                             " Hz: the ratio is above " + number(kLargestRatio));
  }
  // The precise clock keeps an odd ratio from drifting over a long file.
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_VHQ, SOXR_HI_PREC_CLOCK);
  soxr_error_t error = nullptr;
  soxr_.reset(
      soxr_create(from, to, static_cast<unsigned>(channels), &error, nullptr, &quality, nullptr));
  check(error);
}

std::span<const float> Resampler::push(std::span<const float> samples) {
  // To libsoxr, a null pointer would end the stream.
  if (!soxr_ || samples.empty()) return samples;
  std::size_t frames = samples.size() / channels_;
  std::size_t ready = 0;
  for (std::size_t made = kPieceFrames; made == kPieceFrames; frames = 0) {
    output_.resize(ready + kPieceFrames * channels_);
    check(soxr_process(soxr_.get(), samples.data(), frames, nullptr, &output_[ready], kPieceFrames,
                       &made));
    ready += made * channels_;
  }
  return std::span(output_).first(ready);
}
