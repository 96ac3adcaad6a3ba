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

  // For the messages of a run, which cannot allocate: the names of some tensors, and each with its
  // shape.
  struct Labels {
    std::string all;
    std::vector<std::string> each;
  };

  NetworkInfo info;
  Labels input_labels;
  Labels output_labels;
  Labels carried_labels;
  // For those that the info lists, their numbers in the graph.
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  std::vector<Carried> carried;
  std::optional<Runner> runner;
};

}  // namespace turnpike::detail::tensors
