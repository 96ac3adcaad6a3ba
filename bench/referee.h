// Holds every output of a case to the first that it saw, or for a network to the case's own.
#pragma once

#include "bench/problem.h"

namespace bench {

// Each check takes a call that has not been used, and throws std::runtime_error if it is wrong.
class Referee {
 public:
  explicit Referee(Problem& problem) : p_(problem) {}

  // Allows for rounding alone. Returns the seconds that a call took.
  double check(const std::string& name, const Call& call);
  // Allows for a player's cheaper activations too. Returns the largest difference.
  double check_roughly(const std::string& name, const Call& call);
  // Allows for a network's half-size weights. Returns the RMS error of its worst output, as a share
  // of that output's RMS.
  double check_halved(const std::string& name, const Call& call);

 private:
  struct Series {
    std::vector<double> got;
    std::vector<double> expected;
  };

  // Each output of a network, over all of its calls.
  std::vector<Series> series_of(const Call& call, double& seconds);
  double check_network(const std::string& name, const Call& call);
  // Makes as many calls as use up the input, and joins their outputs.
  std::vector<float> output_of(const std::string& name, const Call& call, double& seconds);

  Problem& p_;
  std::vector<float> first_;
  std::vector<Index> first_positions_;
};

}  // namespace bench
