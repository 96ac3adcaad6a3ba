#include "bench/referee.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "bench/timing.h"
#include "support/compare.h"

namespace bench {

std::vector<float> Referee::output_of(const std::string& name, const Call& call, double& seconds) {
  std::vector<float> output;
  for (Index i = 0; i < p_.calls; ++i) {
    p_.reset();
    const std::vector<float> before(p_.out.begin(), p_.out.end());
    seconds = seconds_of(call);
    if (std::ranges::equal(before, p_.out) && (p_.positions.empty() || p_.positions[0] < 0))
      throw std::runtime_error(name + " wrote nothing");
    output.insert(output.end(), p_.out.begin(), p_.out.end());
  }
  if (first_.empty()) first_ = output;
  if (first_positions_.empty()) first_positions_ = p_.positions;
  return output;
}

double Referee::check(const std::string& name, const Call& call) {
  double seconds = 0;
  const std::vector<float> output = output_of(name, call, seconds);
  const double sum_noise = p_.op == "sum" ? 1e-5 * std::sqrt(p_.n) : 0;
  const std::string difference = test::worst_element(output, first_, {1e-4 + sum_noise, 1e-3}) +
                                 test::worst_element(p_.positions, first_positions_);
  if (!difference.empty())
    throw std::runtime_error(name + " disagrees with the first contestant at " + difference);
  return seconds;
}

// A rough tanh moves single values far, where the signal is steep, so it is the error's power that
// tells it from a wrong result.
double Referee::check_roughly(const std::string& name, const Call& call) {
  constexpr double kMostError = 0.1;
  double seconds = 0;
  const std::vector<float> output = output_of(name, call, seconds);
  const auto count = static_cast<double>(first_.size());
  const double mean = std::accumulate(first_.begin(), first_.end(), 0.0) / count;
  double largest = 0;
  double error = 0;
  double signal = 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    const double difference = std::abs(output[i] - first_[i]);
    largest = std::max(largest, difference);
    error += difference * difference / count;
    signal += (first_[i] - mean) * (first_[i] - mean) / count;
  }
  if (std::sqrt(error) <= 1e-4 + kMostError * std::sqrt(signal)) return largest;
  throw std::runtime_error(name + " plays something else: its RMS error is " +
                           std::to_string(std::sqrt(error)) + ", on a signal of " +
                           std::to_string(std::sqrt(signal)));
}

}  // namespace bench
