// Times audio models against each other.
#pragma once

#include <turnpike/audio_model.h>

#include <span>
#include <vector>

struct Timing {
  double seconds_per_block = 0;  // the median over short bursts
  std::vector<double> shares;    // of each step, adding up to 1
};

// The models take turns, so that a busy machine slows them alike. Throws std::runtime_error.
std::vector<Timing> time_models(std::span<const turnpike::AudioModel> models, std::size_t block);
