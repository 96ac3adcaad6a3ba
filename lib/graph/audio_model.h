// What a reader of audio models hands over, and how that becomes a plan.
#pragma once

#include <string>

#include "graph/passes.h"
#include "turnpike/audio_model.h"

namespace turnpike::detail::graph {

// A reader fills in what the file tells. The rates, channels and steps follow later.
struct AudioFacts : AudioModelInfo {
  explicit AudioFacts(const char* of_format = "")
      : AudioModelInfo{.format = of_format, .sizes = {0}} {}

  std::optional<double> stated_rate;
  double usual_rate = 48000;  // of files of this format that state none
};

struct AudioSource {
  Graph graph;
  AudioFacts facts;
};

// Checks the descriptor, and then calls read().
Result<AudioModel> make_audio_model(const std::function<AudioSource()>& read,
                                    const AudioModelDesc& desc, const Options& options,
                                    LeftOut left_out) noexcept;

}  // namespace turnpike::detail::graph
