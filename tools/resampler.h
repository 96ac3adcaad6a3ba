// Changes the sample rate of a stream, through libsoxr.
#pragma once

#include <soxr.h>

#include <memory>
#include <span>
#include <vector>

// The output is aligned in time with the input, but comes out late: the last of it is pushed out by
// further input. Between equal rates, the samples pass untouched and at once.
class Resampler {
 public:
  Resampler(double from, double to, std::size_t channels);

  // Takes [frames, channels], and returns the frames that are ready. They last until the next call.
  std::span<const float> push(std::span<const float> samples);

 private:
  std::size_t channels_;
  std::unique_ptr<soxr, void (*)(soxr_t)> soxr_;
  std::vector<float> output_;
};
