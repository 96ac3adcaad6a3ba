#include "timing.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <stdexcept>

namespace tp = turnpike;

namespace {

using Clock = std::chrono::steady_clock;

// Long enough to warm the caches, and so short that most bursts are not interrupted.
constexpr double kBurstSeconds = 1e-3;
constexpr std::size_t kLeastRounds = 5;
constexpr auto kTotalTime = std::chrono::milliseconds(700);

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// A workload, and the times that it has taken.
class Stopwatch {
 public:
  explicit Stopwatch(Workload& workload)
      : workload_(workload), step_seconds_(workload.steps.size()) {
    time(1);  // the first touch of memory is slow
    while (time(burst_calls_) < kBurstSeconds) burst_calls_ *= 2;
  }

  // Profiling reads the clock at every step, so the time of a call comes from plain runs.
  void measure() {
    call_seconds_.push_back(time(burst_calls_) / static_cast<double>(burst_calls_));
    std::vector<double> seconds(step_seconds_.size());
    for (std::size_t i = 0; i < burst_calls_; ++i) check(workload_.profile(seconds));
    for (std::size_t step = 0; step < seconds.size(); ++step)
      step_seconds_[step].push_back(seconds[step]);
  }

  [[nodiscard]] Timing timing() const {
    std::vector<double> shares(step_seconds_.size());
    std::ranges::transform(step_seconds_, shares.begin(), median);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = total > 0 ? share / total : 0;
    return {median(call_seconds_), shares};
  }

 private:
  static void check(const tp::Status& status) {
    if (!status) throw std::runtime_error(status.message());
  }

  // Returns the seconds that they took.
  double time(std::size_t calls) {
    const auto start = Clock::now();
    for (std::size_t i = 0; i < calls; ++i) check(workload_.run());
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  Workload& workload_;
  std::size_t burst_calls_ = 1;
  std::vector<double> call_seconds_;               // of each burst
  std::vector<std::vector<double>> step_seconds_;  // [step][burst]
};

}  // namespace

std::vector<Timing> time_workloads(std::span<const std::unique_ptr<Workload>> workloads) {
  std::vector<Stopwatch> watches;
  for (const auto& workload : workloads) watches.emplace_back(*workload);
  const auto end = Clock::now() + kTotalTime;
  for (std::size_t round = 0; round < kLeastRounds || Clock::now() < end; ++round) {
    for (Stopwatch& watch : watches) watch.measure();
  }
  std::vector<Timing> timings(watches.size());
  std::ranges::transform(watches, timings.begin(), &Stopwatch::timing);
  return timings;
}
