// What a Network holds.
#pragma once

#include "graph/tensors/runner.h"

namespace turnpike::detail::tensors {

struct NetworkPlan : PlanData {
  struct Carried {
    std::size_t input;
    std::string output_name;
    std::vector<Axis> axes;
  };

  NetworkInfo info;
  // For those that the info lists, their numbers in the graph.
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  std::vector<Carried> carried;
  std::optional<Runner> runner;
};

}  // namespace turnpike::detail::tensors
