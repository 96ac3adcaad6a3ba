// What a reader of audio models hands over, and how that becomes a plan.
#pragma once

#include <string>

#include "graph/passes.h"
#include "turnpike/audio_model.h"

namespace turnpike::detail::graph {

// The members are those of AudioModelInfo.
struct AudioFacts {
  const char* format = "";
  std::string architecture = {};
  std::optional<double> stated_rate = {};
  double usual_rate = 48000;  // of files of this format that state none
  Index weights = 0;
  std::vector<double> sizes = {0};
  std::string metadata = {};
  std::string name = {};
  std::string author = {};
  std::optional<double> loudness = {};
  std::optional<double> input_level_dbu = {};
  std::optional<double> output_level_dbu = {};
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
