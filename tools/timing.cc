#include "timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace tp = turnpike;

namespace {

using Clock = std::chrono::steady_clock;

// Long enough to warm the caches, and so short that most bursts are not interrupted.
constexpr double kBurstSeconds = 1e-3;
constexpr std::size_t kLeastRounds = 5;
constexpr auto kTotalTime = std::chrono::milliseconds(700);
constexpr std::size_t kLeastSignalFrames = 4096;

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// One stream of one model, and the times that it has taken.
class Stream {
 public:
  Stream(const tp::AudioModel& model, std::size_t block)
      : model_(model),
        state_(model.make_state()),
        output_(block * static_cast<std::size_t>(model.info().output_channels)),
        step_seconds_(model.info().steps.size()) {
    if (!state_) throw std::runtime_error(state_.error().message());
    const auto channels = static_cast<std::size_t>(model.info().input_channels);
    block_values_ = block * channels;
    // A rising tone, with every knob halfway.
    signal_.assign((kLeastSignalFrames + block - 1) / block * block_values_, 0.5f);
    for (std::size_t t = 0; t < signal_.size() / channels; ++t)
      signal_[t * channels] = static_cast<float>(0.3 * std::sin(2e-5 * std::pow(t, 2)));
    play(1);  // the first touch of memory is slow
    while (play(burst_blocks_) < kBurstSeconds) burst_blocks_ *= 2;
  }

  // Profiling reads the clock at every step, so the time of a block comes from plain runs.
  void measure() {
    block_seconds_.push_back(play(burst_blocks_) / static_cast<double>(burst_blocks_));
    std::vector<double> seconds(step_seconds_.size());
    for (std::size_t i = 0; i < burst_blocks_; ++i)
      check(model_.profile(next_block(), output_, *state_, seconds));
    for (std::size_t step = 0; step < seconds.size(); ++step)
      step_seconds_[step].push_back(seconds[step]);
  }

  [[nodiscard]] Timing timing() const {
    std::vector<double> shares(step_seconds_.size());
    std::ranges::transform(step_seconds_, shares.begin(), median);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = total > 0 ? share / total : 0;
    return {median(block_seconds_), shares};
  }

 private:
  static void check(const tp::Status& status) {
    if (!status) throw std::runtime_error(status.message());
  }

  std::span<const float> next_block() {
    position_ += block_values_;
    if (position_ == signal_.size()) position_ = 0;
    return std::span(signal_).subspan(position_, block_values_);
  }

  // Returns the seconds that it took.
  double play(std::size_t blocks) {
    const auto start = Clock::now();
    for (std::size_t i = 0; i < blocks; ++i) check(model_.run(next_block(), output_, *state_));
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  tp::AudioModel model_;
  tp::Result<tp::AudioState> state_;
  std::vector<float> signal_;
  std::vector<float> output_;
  std::size_t block_values_ = 0;
  std::size_t position_ = 0;
  std::size_t burst_blocks_ = 1;
  std::vector<double> block_seconds_;              // of each burst
  std::vector<std::vector<double>> step_seconds_;  // [step][burst]
};

}  // namespace

std::vector<Timing> time_models(std::span<const tp::AudioModel> models, std::size_t block) {
  std::vector<Stream> streams;
  for (const tp::AudioModel& model : models) streams.emplace_back(model, block);
  const auto end = Clock::now() + kTotalTime;
  for (std::size_t round = 0; round < kLeastRounds || Clock::now() < end; ++round) {
    for (Stream& stream : streams) stream.measure();
  }
  std::vector<Timing> timings(streams.size());
  std::ranges::transform(streams, timings.begin(), &Stream::timing);
  return timings;
}
