#include "silero.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tp = turnpike;

namespace {

template <typename T>
T made(tp::Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  return *std::move(result);
}

void check(const tp::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

std::span<const float> tensor(const safetensors::File& file, const std::string& name,
                              const safetensors::Shape& shape) {
  const auto found = file.tensors.find(name);
  if (found == file.tensors.end()) throw std::runtime_error("the weights have no tensor " + name);
  const safetensors::Tensor& t = found->second;
  if (t.shape != shape) {
    throw std::runtime_error("tensor " + name + " has shape " + safetensors::to_string(t.shape) +
                             ", expected " + safetensors::to_string(shape));
  }
  if (t.dtype != "F32")
    throw std::runtime_error("tensor " + name + " has type " + t.dtype + ", expected F32");
  if (!std::ranges::all_of(t.floats, [](float v) { return std::isfinite(v); }))
    throw std::runtime_error("tensor " + name + " holds a value that is not finite");
  return t.floats;
}

}  // namespace

Silero::Silero(const safetensors::File& weights, tp::WeightStorage storage,
               const tp::Options& options)
    : stft_(made(tp::Dense::create(
          {.input_size = 256, .output_size = 2 * kBins, .input_stride = 128, .storage = storage},
          {.matrix = tensor(weights, "stft_conv.weight", {258, 1, 256})}, options))),
      lstm_(made(
          tp::Recurrent::create({.cell = tp::Cell::lstm,
                                 .input_size = kHidden,
                                 .hidden_size = kHidden,
                                 .storage = storage},
                                {.format = tp::WeightFormat::pytorch,
                                 .input = tensor(weights, "lstm_cell.weight_ih", {512, 128}),
                                 .recurrent = tensor(weights, "lstm_cell.weight_hh", {512, 128}),
                                 .input_bias = tensor(weights, "lstm_cell.bias_ih", {512}),
                                 .recurrent_bias = tensor(weights, "lstm_cell.bias_hh", {512})},
                                options))),
      state_(made(lstm_.make_state({.max_steps = 1}))),
      relu_(
          made(tp::Elementwise::create({.op = tp::ElementwiseOp::relu, .size = kHidden}, options))),
      head_(made(tp::Dense::create({.input_size = kHidden,
                                    .output_size = 1,
                                    .activation = {tp::ActivationKind::sigmoid},
                                    .storage = storage},
                                   {.matrix = tensor(weights, "final_conv.weight", {1, 128, 1}),
                                    .bias = tensor(weights, "final_conv.bias", {1})},
                                   options))) {
  struct Layer {
    const char* name;
    int in;
    int out;
    int stride;
  };
  std::size_t columns = kColumns;
  for (const auto& [name, in, out, stride] : {Layer{"conv1", 129, 128, 1},
                                              {"conv2", 128, 64, 2},
                                              {"conv3", 64, 64, 2},
                                              {"conv4", 64, 128, 1}}) {
    const std::span<const float> saved =
        tensor(weights, std::string(name) + ".weight", {out, in, 3});
    std::vector<float> by_tap(saved.size());  // [out, 3, in]
    for (int o = 0; o < out; ++o) {
      for (int i = 0; i < 3 * in; ++i) by_tap[(o * 3 + i % 3) * in + i / 3] = saved[o * 3 * in + i];
    }
    const tp::DenseDesc desc = {.input_size = 3 * in,
                                .output_size = out,
                                .activation = {tp::ActivationKind::relu},
                                .input_stride = stride * in,
                                .storage = storage};
    const tp::DenseWeights layer = {.matrix = by_tap,
                                    .bias = tensor(weights, std::string(name) + ".bias", {out})};
    convolutions_.push_back({made(tp::Dense::create(desc, layer, options)),
                             static_cast<std::size_t>(in), columns,
                             std::vector<float>((columns + 2) * in)});
    columns /= stride;
  }
}

float Silero::step(std::span<const float, kFrame> frame) {
  // The end of the last frame, this frame, and its end reflected.
  float* const end = &samples_[kContext + kFrame];
  std::copy(end - kContext, end, samples_.begin());
  std::ranges::copy(frame, &samples_[kContext]);
  std::reverse_copy(end - 1 - kContext, end - 1, end);

  std::array<float, kColumns * 2 * kBins> spectrum;
  check(stft_.run(samples_, spectrum));
  const std::span<float> magnitudes = convolutions_[0].inner();
  for (std::size_t column = 0; column < kColumns; ++column) {
    const float* re = &spectrum[column * 2 * kBins];
    const float* im = re + kBins;
    for (std::size_t k = 0; k < kBins; ++k)
      magnitudes[column * kBins + k] = std::sqrt(re[k] * re[k] + im[k] * im[k]);
  }

  std::array<float, kHidden> features;
  for (std::size_t i = 0; i < convolutions_.size(); ++i) {
    const bool last = i + 1 == convolutions_.size();
    check(convolutions_[i].dense.run(convolutions_[i].input,
                                     last ? features : convolutions_[i + 1].inner()));
  }
  std::array<float, kHidden> h;
  float probability = 0;
  check(lstm_.run(features, h, state_));
  check(relu_.run(h, h));
  check(head_.run(h, {&probability, 1}));
  return probability;
}

std::vector<tp::Plan> Silero::plans() const {
  std::vector<tp::Plan> all = {stft_};
  for (const Convolution& convolution : convolutions_) all.push_back(convolution.dense);
  all.push_back(lstm_);
  all.push_back(relu_);
  all.push_back(head_);
  return all;
}
