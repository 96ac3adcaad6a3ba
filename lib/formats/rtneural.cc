// RTNeural's files, which are a chain of Keras layers, and the keys that AIDA-X adds to them.
#include <cmath>

#include "formats/audio_files.h"

namespace turnpike::detail::formats {
namespace {

using Type = Json::Type;

// One layer, whose input is x.
class LayerReader {
 public:
  LayerReader(const Json& layer, Value x, AudioFacts& facts)
      : layer_(layer), x_(x), facts_(facts) {}

  Value read() {
    const int type = layer_["type"].one_of({"dense", "time-distributed-dense", "conv1d", "lstm",
                                            "gru", "prelu", "batchnorm", "activation"});
    layer_.allow_only({"type", "name", "shape", "weights", "activation", "kernel_size", "dilation",
                       "groups", "epsilon"});
    const bool keeps_width = type >= 5;
    width_ = layer_["shape"].last().whole(keeps_width ? x_.channels() : 1,
                                          keeps_width ? x_.channels() : kMostChannels);
    switch (type) {
      case 0:
      case 1: return activated(dense());
      case 2: return activated(conv());
      case 3: return recurrent_layer(Cell::lstm);
      case 4: return recurrent_layer(Cell::gru);
      case 5: return prelu(x_, slopes());
      case 6: return normalised();
      default: break;
    }
    if (layer_.find("weights")) tensors(0, 0);
    return activated(x_);
  }

 private:
  Index tensors(Index least, Index most) { return layer_["weights"].size(least, most); }

  std::vector<float> tensor(Index i, std::initializer_list<Index> shape) {
    std::vector<float> values = layer_["weights"].at(i).tensor(shape);
    facts_.weights += std::ssize(values);
    return values;
  }

  [[nodiscard]] Value activated(Value y) const {
    using enum ActivationKind;
    constexpr Function kFunctions[] = {{identity}, {tanh}, {relu}, {sigmoid}, {elu, 1}};
    const std::optional<Json> name = layer_.find("activation");
    const int found = name ? name->one_of({"", "tanh", "relu", "sigmoid", "elu", "softmax"}) : 0;
    return found < std::ssize(kFunctions) ? activate(kFunctions[found], y) : softmax(y);
  }

  Value dense() {
    const std::vector<float> bias = tensors(1, 2) == 2 ? tensor(1, {width_}) : std::vector<float>();
    const std::vector<float> matrix = tensor(0, {x_.channels(), width_});
    return convolve(x_, {width_, 1, 1, 1, matrix, 1, width_, 0, bias});
  }

  Value conv() {
    const Index taps = layer_["kernel_size"].last().whole(1, graph::kMostNodes);
    const Index dilation = layer_["dilation"].last().whole(1, graph::kLongestLookBack);
    const Index groups = groups_of(layer_, "groups", x_.channels(), width_);
    const Index inputs = x_.channels() / groups;
    tensors(2, 2);
    const std::vector<float> kernel = tensor(0, {taps, inputs, width_});
    const std::vector<float> bias = tensor(1, {width_});
    return convolve(x_, {width_, taps, dilation, groups, kernel, 1, width_, inputs * width_, bias});
  }

  Value recurrent_layer(Cell cell) {
    const Index columns = (cell == Cell::lstm ? 4 : 3) * width_;
    tensors(3, 3);
    graph::Recurrence stack = {cell, WeightFormat::keras};
    graph::Recurrence::Weights& w = stack.layers.emplace_back();
    w.input = tensor(0, {x_.channels(), columns});
    w.recurrent = tensor(1, {width_, columns});
    w.input_bias = cell == Cell::lstm ? tensor(2, {columns}) : tensor(2, {2, columns});
    w.recurrent_bias.assign(w.input_bias.begin() + columns, w.input_bias.end());
    w.input_bias.resize(columns);
    return recurrent(x_, width_, std::move(stack));
  }

  Value slopes() {
    tensors(1, 1);
    const bool is_shared = layer_["weights"].at(0).at(0).size() == 1;
    return x_.builder->constant(tensor(0, {1, is_shared ? 1 : width_}));
  }

  Value normalised() {
    const bool is_affine = tensors(2, 4) > 2;
    const auto row = [&](Index i) { return x_.builder->constant(tensor(i, {width_})); };
    const Value gamma = is_affine ? row(0) : x_.builder->constant(1);
    const Value beta = is_affine ? row(1) : x_.builder->constant(0);
    const Value mean = row(is_affine ? 2 : 0);
    const Value variance = row(is_affine ? 3 : 1);
    return batch_norm(x_, mean, variance, gamma, beta, layer_["epsilon"].weight());
  }

  const Json& layer_;
  Value x_;
  AudioFacts& facts_;
  Index width_ = 0;
};

// The rate may be a string.
std::optional<double> rate_in(const Json& object) {
  const std::optional<Json> rate = object.find("samplerate");
  if (rate && rate->is(Type::number)) return rate_of(*rate);
  if (!rate || !rate->is(Type::string) || rate->text().empty()) return {};
  try {
    return rate_of(Json(parse_json(rate->text())));
  } catch (const Failure&) {
    rate->refuse({"a rate in Hz, above 0"});
  }
}

// A gain in dB on the first of `channels`; or on all, if that is 1.
Value amplified(Value x, const Json& file, std::string_view key, Index channels) {
  const double decibels = file.number_if_any(key).value_or(0);
  if (decibels == 0) return x;
  if (decibels > 600) file[key].refuse({"a gain of at most 600 dB"});
  std::vector<float> factors(channels, 1);
  factors[0] = static_cast<float>(std::pow(10.0, decibels / 20));
  return x * x.builder->constant(factors);
}

}  // namespace

AudioSource read_rtneural(const Json& file) {
  AudioFacts facts("RTNeural");
  facts.stated_rate = rate_in(file);
  if (const auto metadata = file.find("metadata"); metadata && metadata->is(Type::object)) {
    facts.metadata = to_json(metadata->tree());
    facts.name = metadata->text_if_any("name");
    facts.author = metadata->text_if_any("author");
    if (!facts.stated_rate) facts.stated_rate = rate_in(*metadata);
  }
  const Index inputs = file["in_shape"].last().whole(1, kMostChannels);
  graph::Builder builder(inputs);
  const Value x = amplified(builder.input(), file, "in_gain", inputs);
  Value y = x;
  const Json layers = file["layers"];
  for (Index i = 0, count = layers.size(1); i < count; ++i)
    y = LayerReader(layers.at(i), y, facts).read();
  if (file.number_if_any("in_skip") && file["in_skip"].whole(0, 1) == 1) y = y + view(x, 0, 1);

  // The first recurrent layer names the architecture.
  facts.architecture = builder.graph.look_back > 0 ? "ConvNet" : "Dense";
  for (auto node = builder.graph.nodes.rbegin(); node != builder.graph.nodes.rend(); ++node) {
    if (node->recurrence)
      facts.architecture = node->recurrence->cell == Cell::lstm ? "LSTM" : "GRU";
  }
  return {std::move(builder).finish(amplified(y, file, "out_gain", 1)), std::move(facts)};
}

}  // namespace turnpike::detail::formats
