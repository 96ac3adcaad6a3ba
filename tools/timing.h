// Times models against each other.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "workloads.h"

struct Timing {
  double seconds_per_call = 0;  // the median over short bursts
  std::vector<double> shares;   // of each step, adding up to 1
};

// They take turns, so that a busy machine slows them alike. Throws std::runtime_error.
std::vector<Timing> time_workloads(std::span<const std::unique_ptr<Workload>> workloads);
