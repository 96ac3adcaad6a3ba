// What the readers of NAM's architectures share.
#pragma once

#include "formats/audio_files.h"

namespace turnpike::detail::formats::nam {

// A convolution as the file has it, before any slimming.
struct Conv {
  Index inputs;
  Index outputs;
  bool has_bias;
  Index groups = 1;
  Index taps = 1;
  Index dilation = 1;
};

// A model's flat list of weights, which its parts take in order.
class Weights {
 public:
  struct Taken {
    Conv conv;
    std::span<const float> kernel;
    std::span<const float> bias;
  };

  explicit Weights(const Json& list) : list_(list), values_(list.tensor({list.size()})) {}

  // `part` is the configuration that asks for them.
  std::span<const float> take(Index count, const Json& part);
  Taken take(const Conv& conv, const Json& part);
  // A slimmed convolution is cut to its first `outputs`, and to the inputs that x has.
  Value apply(const Taken& taken, Value x, Index outputs);
  Value convolve(Value x, const Conv& conv, const Json& part) {
    return apply(take(conv, part), x, conv.outputs);
  }
  [[nodiscard]] float last() const { return values_.empty() ? 0 : values_.back(); }
  // Checks that none is left. Returns how many the model uses.
  [[nodiscard]] Index finish() const;

 private:
  Json list_;
  std::vector<float> values_;
  Index taken_ = 0;
  Index cut_off_ = 0;
};

// An activation of `width` channels, of which a slimmed x has only the first.
Value activated(const Json& activation, Value x, Index width);

// A whole model, with its envelope. Sets the facts that do not come from metadata.
Value read_model(const Json& model, Value x, double size, AudioFacts& facts);
// The same for a model inside another, which has the full size and must agree on the rate.
Value read_inner_model(const Json& model, Value x, AudioFacts& inner, AudioFacts& outer);

Value read_wavenet(const Json& config, Weights& weights, Value x, double size, AudioFacts& facts);

}  // namespace turnpike::detail::formats::nam
