#include "bench/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

// Long beside a reading of the clock, and short beside the time between two interrupts.
constexpr double kBurstSeconds = 0.5e-3;
// Beside calls this long, what the first of them lose hardly shows.
constexpr double kMostWarmSeconds = 5e-3;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Every contestant runs in this one copy of the loop.
[[gnu::noinline]] double seconds_per_call(const Call& call, double count) {
  const Clock::time_point start = Clock::now();
  for (auto left = static_cast<Index>(count); left > 0; --left) call();
  // A coarse clock may not have moved.
  return std::max(seconds_since(start), 1e-8) / count;
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double seconds_of(const Call& call) { return seconds_per_call(call, 1); }

double paired_ratio(const Bursts& a, const Bursts& b) {
  std::vector<double> ratios(a.size());
  std::ranges::transform(a, b, ratios.begin(), std::divides());
  return median(ratios);
}

// With threads, the warm-up must also outlast the spinning of the last contestant's workers.
Timer::Timer(int threads) : warm_seconds_(threads > 1 ? 1e-3 : 0.2e-3) {}

// `fastest` is the call's best time so far, which sets how many calls fill a burst.
double Timer::burst(const Call& call, double& fastest, int warm_calls) const {
  // The contestant before has had the caches and the branch predictor.
  const Clock::time_point start = Clock::now();
  double made = 0;
  do {
    const double count = std::max(1.0, std::floor(warm_seconds_ / 4 / fastest));
    fastest = std::min(fastest, seconds_per_call(call, count));
    made += count;
  } while (seconds_since(start) < (made < warm_calls ? kMostWarmSeconds : warm_seconds_));
  return seconds_per_call(call, std::max(1.0, std::round(kBurstSeconds / fastest)));
}

std::vector<Bursts> Timer::rounds(const std::vector<Call>& calls, int most, double seconds,
                                  int warm_calls) {
  std::vector<Bursts> bursts(calls.size());
  std::vector<double> fastest(calls.size(), INFINITY);
  const Clock::time_point start = Clock::now();
  for (int round = 0; round < 2 || (round < most && seconds_since(start) < seconds); ++round) {
    for (const std::size_t i : shuffled(calls.size()))
      bursts[i].push_back(burst(calls[i], fastest[i], warm_calls));
  }
  return bursts;
}

std::vector<std::size_t> Timer::shuffled(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  return order;
}

}  // namespace bench
