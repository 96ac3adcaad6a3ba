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

std::vector<Referee::Series> Referee::series_of(const Call& call, double& seconds) {
  std::vector<NetworkCase::Output>& outputs = p_.network->outputs;
  std::vector<Series> all(outputs.size());
  for (std::size_t i = 0; i < p_.network->calls; ++i) {
    // A float that is not written stays NaN.
    for (NetworkCase::Output& o : outputs) std::ranges::fill(o.buffer.bytes(), std::byte{0xff});
    seconds = seconds_of(call);
    for (std::size_t j = 0; j < outputs.size(); ++j) {
      std::ranges::copy(outputs[j].buffer.values(), std::back_inserter(all[j].got));
      std::ranges::copy(outputs[j].expected.values(i), std::back_inserter(all[j].expected));
    }
  }
  return all;
}

double Referee::check_network(const std::string& name, const Call& call) {
  double seconds = 0;
  const std::vector<Series> all = series_of(call, seconds);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const tp::TensorInfo& info = p_.network->outputs[i].expected.info();
    const bool is_exact = info.type != tp::ElementType::float32;
    const std::string difference = test::worst_element(
        all[i].got, all[i].expected, is_exact ? test::Tolerance() : p_.network->tolerance);
    if (!difference.empty())
      throw std::runtime_error(name + " disagrees with the case's out." + info.name + " at " +
                               difference);
  }
  return seconds;
}

// A rounded weight moves each value by a share of its neighbours' size, not of its own. bf16 has
// three bits fewer than f16.
double Referee::check_halved(const std::string& name, const Call& call) {
  const double most = p_.storage == tp::WeightStorage::f16 ? 0.005 : 0.04;
  double seconds = 0;
  double worst = 0;
  for (const auto& [got, expected] : series_of(call, seconds)) {
    double error = 0;
    double signal = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
      error += (got[i] - expected[i]) * (got[i] - expected[i]);
      signal += expected[i] * expected[i];
    }
    const double share = error == 0 ? 0 : std::sqrt(error / signal);
    if (std::isnan(share) || share > most)
      throw std::runtime_error(name + " disagrees with the case: an output's RMS error is " +
                               std::to_string(share) + " of its RMS, and " + std::to_string(most) +
                               " is allowed");
    worst = std::max(worst, share);
  }
  return worst;
}

double Referee::check(const std::string& name, const Call& call) {
  if (p_.network) return check_network(name, call);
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
