// Who runs a case: Turnpike's backends, the control, and each peer or player in its fastest way.
#pragma once

#include "bench/players.h"
#include "bench/timing.h"

namespace bench {

struct Contestant {
  std::string name;
  std::function<Call()> make;
  std::string label = {};
  std::map<std::string, double> counters = {};
};

// The first is "automatic", and the second "control", which makes the same plan. Throws
// std::runtime_error unless all give the same output.
std::vector<Contestant> contestants(Problem& problem, const Players& players, int threads,
                                    Timer& timer);

}  // namespace bench
