#include "ops/recurrent_weights.h"

#include "runtime/validation.h"

namespace turnpike::detail {

WeightReader::WeightReader(const RecurrentDesc& desc, const RecurrentWeights& entry,
                           Index input_size, Index parts, Index part, std::string label)
    : label_(std::move(label)),
      weights_(entry),
      input_size_(input_size),
      hidden_(desc.hidden_size),
      h_size_(desc.projection_size != 0 ? desc.projection_size : hidden_),
      gates_(desc.cell == Cell::lstm  ? 4
             : desc.cell == Cell::gru ? 3
                                      : 1),
      resets_after_(desc.cell == Cell::gru &&
                    (desc.gru_reset == GruReset::after || (desc.gru_reset == GruReset::by_format &&
                                                           entry.format != WeightFormat::onnx))) {
  const std::string_view prefix = label_;
  check_enum(label_ + "format", entry.format, WeightFormat::keras);
  require(desc.cell == Cell::lstm || entry.peepholes.empty(),
          {prefix, "peepholes: got ", entry.peepholes.size(),
           " values, expected none: only an lstm has them"});
  require(desc.projection_size != 0 || entry.projection.empty(),
          {prefix, "projection: got ", entry.projection.size(),
           " values, expected none while projection_size is 0"});
  require(entry.bias.empty() || (entry.input_bias.empty() && entry.recurrent_bias.empty()),
          {prefix, "bias: expected either bias, or input_bias and recurrent_bias, but not both"});

  const auto take = [&](const char* what, std::span<const float>& tensor, Index a, Index b, Index c,
                        Presence presence) {
    check_tensor(label_ + what, tensor, {parts, a, b, c}, presence);
    const std::size_t share = tensor.size() / static_cast<std::size_t>(parts);
    tensor = tensor.subspan(static_cast<std::size_t>(part) * share, share);
  };
  const Index biases = entry.format == WeightFormat::keras && !resets_after_ ? 1 : 2;
  take("input weights", weights_.input, gates_, hidden_, input_size_, Presence::required);
  take("recurrent weights", weights_.recurrent, gates_, hidden_, h_size_, Presence::required);
  take("input_bias", weights_.input_bias, gates_, hidden_, 1, Presence::optional);
  take("recurrent_bias", weights_.recurrent_bias, gates_, hidden_, 1, Presence::optional);
  take("bias", weights_.bias, biases, gates_, hidden_, Presence::optional);
  take("peepholes", weights_.peepholes, 3, hidden_, 1, Presence::optional);
  take("projection", weights_.projection, desc.projection_size, hidden_, 1, Presence::required);
  if (!weights_.bias.empty()) {
    weights_.input_bias = weights_.bias.first(static_cast<std::size_t>(gates_ * hidden_));
    weights_.recurrent_bias = weights_.bias.subspan(weights_.input_bias.size());
  }
}

Index WeightReader::position(int gate, Index unit) const {
  constexpr int kOnnxLstm[] = {0, 2, 3, 1};  // saved as i, o, f, g
  if (gates_ == 4 && weights_.format == WeightFormat::onnx) gate = kOnnxLstm[gate];
  if (gates_ == 3 && weights_.format != WeightFormat::pytorch && gate < 2)
    gate = 1 - gate;  // saved as z, r, n
  return gate * hidden_ + unit;
}

Column WeightReader::column(std::span<const float> matrix, Index depth, int gate,
                            Index unit) const {
  if (unit >= hidden_) return {};
  if (weights_.format == WeightFormat::keras)
    return {matrix.data() + position(gate, unit), gates_ * hidden_};
  return {matrix.data() + position(gate, unit) * depth, 1};
}

Column WeightReader::projection(Index unit) const {
  return unit < h_size_ ? Column{weights_.projection.data() + unit * hidden_, 1} : Column{};
}

float WeightReader::bias_value(std::span<const float> bias, int gate, Index unit) const {
  return bias.empty() || unit >= hidden_ ? 0 : bias[position(gate, unit)];
}

float WeightReader::early_bias(int gate, Index unit) const {
  return bias_value(weights_.input_bias, gate, unit) +
         (is_late(gate) ? 0 : bias_value(weights_.recurrent_bias, gate, unit));
}

float WeightReader::late_bias(int gate, Index unit) const {
  return is_late(gate) ? bias_value(weights_.recurrent_bias, gate, unit) : 0;
}

float WeightReader::peephole(int j, Index unit) const {
  constexpr int kSaved[] = {0, 2, 1};  // as i, o, f
  return !has_peepholes() || j > 2 || unit >= hidden_
             ? 0
             : weights_.peepholes[kSaved[j] * hidden_ + unit];
}

}  // namespace turnpike::detail
