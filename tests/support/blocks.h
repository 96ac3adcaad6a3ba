// Plays a signal through an audio model, cut into calls in the ways that hosts cut it.
#pragma once

#include <turnpike/audio_model.h>

#include <algorithm>

#include "support/random.h"

namespace test {

// As a block size: seeded sizes, which include 0, parts of a vector, and several hundred frames.
inline constexpr std::int64_t kRandomBlocks = 0;

// The output may be the input. Stops at the first call that fails.
inline turnpike::Status run_in_blocks(const turnpike::AudioModel& model,
                                      std::span<const float> input, std::span<float> output,
                                      turnpike::AudioState& state, std::int64_t block) {
  const std::int64_t inputs = model.info().input_channels;
  const std::int64_t outputs = model.info().output_channels;
  const std::int64_t frames = std::ssize(input) / inputs;
  Random random(frames);
  for (std::int64_t done = 0; done < frames;) {
    const std::int64_t wanted =
        block == kRandomBlocks ? random.between(0, random.pick({3, 20, 70, 600})) : block;
    const std::int64_t count = std::min(wanted, frames - done);
    const turnpike::Status status =
        model.run(input.subspan(done * inputs, count * inputs),
                  output.subspan(done * outputs, count * outputs), state);
    if (!status) return status;
    done += count;
  }
  return {};
}

}  // namespace test
