// What the suites of audio models share.
#pragma once

#include <cstring>

#include "models/random_model.h"
#include "models/small_models.h"
#include "reference/audio_model.h"
#include "support/blocks.h"
#include "support/check.h"

namespace test {

using reference::Json;

// How many random models of each family to try. Emulators and sanitizers get fewer.
inline constexpr int kUsualModelSeeds = 12;
inline int model_seeds() {
  const char* given = std::getenv("TURNPIKE_TEST_MODEL_SEEDS");
  return given != nullptr ? std::max(1, std::atoi(given)) : kUsualModelSeeds;
}

inline tp::Result<tp::AudioModel> load(const Json& file, const tp::AudioModelDesc& desc = {},
                                       const tp::Options& options = {}) {
  return tp::AudioModel::load(bytes_of(file.print()), desc, options);
}

// Noise, on the knobs too.
inline Floats signal_for(const tp::AudioModel& model, Index frames) {
  return Random(frames).values(frames * model.info().input_channels);
}

inline Floats play(const tp::AudioModel& model, std::span<const float> input,
                   tp::AudioState& state) {
  const tp::AudioModelInfo& info = model.info();
  Floats output(std::ssize(input) / info.input_channels * info.output_channels, kNan);
  ok(model.run(input, output, state));
  return output;
}

inline Floats play(const tp::AudioModel& model, std::span<const float> input) {
  tp::AudioState state = made(model.make_state());
  return play(model, input, state);
}

// Unlike same(), it tells 0 from -0.
inline void same_bits(std::span<const float> got, std::span<const float> want) {
  same(got, want);
  REQUIRE((got.empty() || std::memcmp(got.data(), want.data(), got.size_bytes()) == 0));
}

// The error is a share of the peak. The layers work with values near 1, so a quiet output is what
// is left when those cancel, and has their rounding errors.
inline void sounds_like(std::span<const float> got, const std::vector<double>& want) {
  double peak = 0.25;
  for (const double value : want) peak = std::max(peak, std::abs(value));
  REQUIRE(std::isfinite(peak));
  close_to(got, want, {2e-5 * peak});
}

}  // namespace test
