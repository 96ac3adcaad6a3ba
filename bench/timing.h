// Times calls in short bursts. A round is one burst of each call, in a random order, and only
// bursts of one round are compared: a shared machine changes speed between rounds.
#pragma once

#include <random>

#include "bench/problem.h"

namespace bench {

double median(std::vector<double> values);
double seconds_of(const Call& call);

// One call's seconds, in each round.
using Bursts = std::vector<double>;

// The median over the rounds of a's time over b's.
double paired_ratio(const Bursts& a, const Bursts& b);

class Timer {
 public:
  explicit Timer(int threads);

  // Runs `most` rounds, or as many as start within `seconds`, but at least two. Each burst
  // follows at least `warm_calls` untimed calls, or as many as start within a few milliseconds.
  std::vector<Bursts> rounds(const std::vector<Call>& calls, int most, double seconds,
                             int warm_calls = 1);
  // The numbers below `count`, in a random order.
  std::vector<std::size_t> shuffled(std::size_t count);
  // One of them.
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  double burst(const Call& call, double& fastest, int warm_calls) const;

  double warm_seconds_;
  std::mt19937 random_{std::random_device()()};
};

}  // namespace bench
