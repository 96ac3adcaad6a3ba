// The readers of audio models, and what they share.
#pragma once

#include "formats/json.h"
#include "graph/audio_model.h"

namespace turnpike::detail::formats {

using graph::apply;
using graph::AudioFacts;
using graph::AudioSource;
using graph::kMostChannels;
using graph::Value;

inline constexpr Index kMostRecurrentLayers = 1024;

AudioSource read_nam(const Json& file, double size);
AudioSource read_rtneural(const Json& file);
AudioSource read_guitarml(const Json& file);

// AudioModel::load, with a choice of passes.
Result<AudioModel> load_audio_model(std::span<const std::byte> bytes, const AudioModelDesc& desc,
                                    const Options& options, graph::LeftOut left_out) noexcept;

// Checks a number of groups.
Index groups_of(const Json& object, std::string_view key, Index inputs, Index outputs);
double rate_of(const Json& rate);

inline Value batch_norm(Value x, Value mean, Value variance, Value gamma, Value beta,
                        float epsilon) {
  return (x + apply(FormulaOp::neg, {mean})) *
             (gamma / apply(FormulaOp::sqrt, {variance + epsilon})) +
         beta;
}

inline Value prelu(Value x, Value slopes) { return where_negative(x, x * slopes, x); }

}  // namespace turnpike::detail::formats
