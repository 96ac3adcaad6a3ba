// One stream of one model, with made-up inputs, for timing.
#pragma once

#include <turnpike/audio_model.h>
#include <turnpike/network.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

struct Workload {
  virtual ~Workload() = default;
  virtual turnpike::Status run() = 0;
  // The same, and adds the time of each step.
  virtual turnpike::Status profile(std::span<double> seconds) = 0;

  std::vector<std::string> steps;
};

// Both throw std::runtime_error.
std::unique_ptr<Workload> make_workload(const turnpike::AudioModel& model, std::size_t block);
std::unique_ptr<Workload> make_workload(const turnpike::Network& network);
