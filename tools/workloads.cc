#include "workloads.h"

#include <cmath>
#include <cstring>
#include <stdexcept>

#include "tensors.h"

namespace tp = turnpike;

namespace {

constexpr std::size_t kLeastSignalFrames = 4096;

template <typename Model>
auto state_of(const Model& model) {
  auto state = model.make_state();
  if (!state) throw std::runtime_error(state.error().message());
  return *std::move(state);
}

class AudioWorkload : public Workload {
 public:
  AudioWorkload(const tp::AudioModel& model, std::size_t block)
      : model_(model),
        state_(state_of(model)),
        output_(block * static_cast<std::size_t>(model.info().output_channels)) {
    steps = model.info().steps;
    const auto channels = static_cast<std::size_t>(model.info().input_channels);
    block_values_ = block * channels;
    // A rising tone, with every knob halfway.
    signal_.assign((kLeastSignalFrames + block - 1) / block * block_values_, 0.5f);
    for (std::size_t t = 0; t < signal_.size() / channels; ++t)
      signal_[t * channels] = static_cast<float>(0.3 * std::sin(2e-5 * std::pow(t, 2)));
  }

  tp::Status run() override { return model_.run(next_block(), output_, state_); }
  tp::Status profile(std::span<double> seconds) override {
    return model_.profile(next_block(), output_, state_, seconds);
  }

 private:
  std::span<const float> next_block() {
    position_ += block_values_;
    if (position_ == signal_.size()) position_ = 0;
    return std::span(signal_).subspan(position_, block_values_);
  }

  tp::AudioModel model_;
  tp::AudioState state_;
  std::vector<float> signal_;
  std::vector<float> output_;
  std::size_t block_values_ = 0;
  std::size_t position_ = 0;
};

class NetworkWorkload : public Workload {
 public:
  explicit NetworkWorkload(const tp::Network& network)
      : network_(network), state_(state_of(network)) {
    steps = network.info().steps;
    // Floats are positive, since many inputs are magnitudes. Integers stay 0, the safest index.
    for (const tp::TensorInfo& tensor : network.info().inputs) {
      TensorMemory& memory = memory_.emplace_back(tensor);
      for (std::size_t i = 0; tensor.type == tp::ElementType::float32 && i < tensor.size; ++i) {
        const auto value = static_cast<float>(0.5 + 0.4 * std::sin(i));
        std::memcpy(&memory.bytes()[i * sizeof value], &value, sizeof value);
      }
      inputs_.push_back(memory.input());
    }
    for (const tp::TensorInfo& tensor : network.info().outputs)
      outputs_.push_back(memory_.emplace_back(tensor).output());
  }

  tp::Status run() override { return network_.run(inputs_, outputs_, state_); }
  tp::Status profile(std::span<double> seconds) override {
    return network_.profile(inputs_, outputs_, state_, seconds);
  }

 private:
  tp::Network network_;
  tp::NetworkState state_;
  std::vector<TensorMemory> memory_;
  std::vector<tp::InputBuffer> inputs_;
  std::vector<tp::OutputBuffer> outputs_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const tp::AudioModel& model, std::size_t block) {
  return std::make_unique<AudioWorkload>(model, block);
}

std::unique_ptr<Workload> make_workload(const tp::Network& network) {
  return std::make_unique<NetworkWorkload>(network);
}
