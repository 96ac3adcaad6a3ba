// What an amp model file sounds like, in float64. It takes only files that are right.
#pragma once

#include "reference/json.h"

namespace reference {

struct Playback {
  double size = 1;
  std::int64_t rate_multiple = 1;
};

// What follows from the file alone.
struct ModelFacts {
  std::int64_t input_channels = 0;
  std::int64_t output_channels = 0;
  std::int64_t look_back = 0;
  std::int64_t weights = 0;
  bool is_recurrent = false;
};

ModelFacts model_facts(const Json& file, const Playback& playback = {});

// The output of the settled model. Both signals are [frames, channels].
std::vector<double> play(const Json& file, const std::vector<float>& input,
                         const Playback& playback = {});

}  // namespace reference
