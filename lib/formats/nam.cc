// NAM's files: the envelope, containers of several sizes, and all architectures but WaveNet.
#include "formats/nam.h"

#include <algorithm>

namespace turnpike::detail::formats {
namespace nam {
namespace {

// The keys decide how a file is read, not its version: some are older than their features.
void check_version(const Json& version) {
  const std::string& text = version.text();
  const bool is_known = text.size() > 4 && text.starts_with("0.") && text[2] >= '5' &&
                        text[2] <= '7' && text[3] == '.' &&
                        text.find_first_not_of("0123456789", 4) == std::string::npos;
  if (!is_known) version.refuse({"a version from 0.5.0 to 0.7.x"}, ErrorCode::unsupported);
}

Index input_channels(const Json& model) {
  return model["config"].count("in_channels", kMostChannels, 1);
}

// The first channels of x, and then silence.
Value padded(Value x, Index outputs) {
  if (outputs <= x.channels()) return view(x, 0, outputs);
  return graph::assemble({{x, x.builder->constant(std::vector<float>(outputs - x.channels()))}});
}

Value read_lstm(const Json& config, Weights& weights, Value x) {
  config.allow_only({"num_layers", "input_size", "hidden_size", "in_channels", "out_channels"});
  const Index layers = config["num_layers"].whole(0, kMostRecurrentLayers);
  const Index units = config["hidden_size"].whole(1, kMostChannels);
  const Index outputs = config.count("out_channels", kMostChannels, 1);
  Index inputs = config["input_size"].whole(x.channels(), x.channels());
  if (layers == 0) {
    weights.take(outputs * (units + 1), config);
    return padded(x, outputs);
  }
  graph::Recurrence stack;
  const auto append = [&](std::vector<float>& to, Index count) {
    const std::span<const float> values = weights.take(count, config);
    to.insert(to.end(), values.begin(), values.end());
  };
  for (Index layer = 0; layer < layers; ++layer, inputs = units) {
    graph::Recurrence::Weights& w = stack.layers.emplace_back();
    for (Index row = 0; row < 4 * units; ++row) {
      append(w.input, inputs);
      append(w.recurrent, units);
    }
    append(w.input_bias, 4 * units);
    append(stack.h, units);
    append(stack.c, units);
  }
  return weights.convolve(recurrent(x, units, std::move(stack)), {units, outputs, true}, config);
}

Value read_convnet(const Json& config, Weights& weights, Value x) {
  config.allow_only({"channels", "dilations", "batchnorm", "activation", "groups", "in_channels",
                     "out_channels"});
  const Index channels = config["channels"].whole(1, kMostChannels);
  const Index groups = groups_of(config, "groups", x.channels(), channels);
  const bool normalises = config["batchnorm"].flag();
  const Json dilations = config["dilations"];
  for (Index i = 0, count = dilations.size(1); i < count; ++i) {
    const Json block = dilations.at(i);
    const Index dilation = block.whole(1, graph::kLongestLookBack);
    x = weights.convolve(x, {x.channels(), channels, !normalises, groups, 2, dilation}, block);
    if (normalises) {
      std::array<Value, 4> rows;
      for (Value& row : rows) row = x.builder->constant(weights.take(channels, block));
      x = batch_norm(x, rows[0], rows[1], rows[2], rows[3], weights.take(1, block)[0]);
    }
    x = activated(config["activation"], x, channels);
  }
  const Index outputs = config.count("out_channels", kMostChannels, 1);
  return weights.convolve(x, {channels, outputs, true}, config);
}

// One filter for all channels, whose first weight meets the newest frame.
Value read_linear(const Json& config, Weights& weights, Value x) {
  config.allow_only({"receptive_field", "bias", "implementation", "in_channels", "out_channels"});
  const Index taps = config["receptive_field"].whole(1, graph::kMostNodes);
  const Index outputs = config.count("out_channels", kMostChannels, 1);
  const Index filtered = std::min(x.channels(), outputs);
  const std::span<const float> newest_first = weights.take(taps, config);
  const std::vector<float> kernel(newest_first.rbegin(), newest_first.rend());
  const std::vector<float> bias(filtered, config["bias"].flag() ? weights.take(1, config)[0] : 0);
  return padded(
      convolve(view(x, 0, filtered), {filtered, taps, 1, filtered, kernel, 0, 0, 1, bias}),
      outputs);
}

// The sizes that do not play are read too, so that a file loads at every size or at none.
Value read_container(const Json& config, Value x, double size, AudioFacts& facts) {
  config.allow_only({"submodels"});
  const Json entries = config["submodels"];
  const Index count = entries.size(1);
  Value y;
  double least = 0;
  for (Index i = 0; i < count; ++i) {
    const Json entry = entries.at(i);
    entry.allow_only({"max_value", "model"});
    const Json bound = entry["max_value"];
    const bool is_last = i + 1 == count;
    if (i > 0 && bound.number() <= least) bound.refuse({"more than the one before, ", least});
    if (is_last && bound.number() < 1) bound.refuse({"at least 1, as it is the last"});
    if (least > 0 && least <= 1) facts.sizes.push_back(least);
    least = bound.number();

    const bool plays = y.builder == nullptr && (size < least || is_last);
    graph::Builder unused(1);
    AudioFacts inner;
    const Value output = read_inner_model(entry["model"], plays ? x : unused.input(), inner, facts);
    if (output.channels() != 1) entry["model"].refuse({"a model with one output"});
    if (!plays) continue;
    y = output;
    facts.architecture = inner.architecture;
    facts.weights = inner.weights;
  }
  return y;
}

}  // namespace

Value read_model(const Json& model, Value x, double size, AudioFacts& facts) {
  check_version(model["version"]);
  const Json architecture = model["architecture"];
  const int kind =
      architecture.one_of({"WaveNet", "LSTM", "ConvNet", "Linear", "SlimmableContainer"});
  facts.architecture = architecture.text();
  if (const std::optional<Json> rate = model.find("sample_rate"))
    facts.stated_rate = rate_of(*rate);
  const Json config = model["config"];
  Weights weights(model["weights"]);
  const Value y = kind == 0   ? read_wavenet(config, weights, x, size, facts)
                  : kind == 1 ? read_lstm(config, weights, x)
                  : kind == 2 ? read_convnet(config, weights, x)
                  : kind == 3 ? read_linear(config, weights, x)
                              : read_container(config, x, size, facts);
  facts.weights += weights.finish();
  return y;
}

Value read_inner_model(const Json& model, Value x, AudioFacts& inner, AudioFacts& outer) {
  if (input_channels(model) != x.channels())
    model["config"].refuse({"one whose in_channels is ", x.channels(), ", as outside it"});
  const Value y = read_model(model, x, 1, inner);
  if (!outer.stated_rate) outer.stated_rate = inner.stated_rate;
  if (inner.stated_rate && outer.stated_rate && inner.stated_rate != outer.stated_rate) {
    fail(ErrorCode::invalid_argument,
         {model.path().c_str(), ".sample_rate: got ", *inner.stated_rate, ", expected ",
          *outer.stated_rate, ", as in the rest of the file"});
  }
  return y;
}

}  // namespace nam

AudioSource read_nam(const Json& file, double size) {
  AudioFacts facts("NAM");
  if (const std::optional<Json> metadata = file.find("metadata")) {
    facts.name = metadata->text_if_any("name");
    facts.author = metadata->text_if_any("modeled_by");
    facts.loudness = metadata->number_if_any("loudness");
    facts.input_level_dbu = metadata->number_if_any("input_level_dbu");
    facts.output_level_dbu = metadata->number_if_any("output_level_dbu");
    facts.metadata = to_json(metadata->tree());
  }
  graph::Builder builder(nam::input_channels(file));
  const Value y = nam::read_model(file, builder.input(), size, facts);
  return {std::move(builder).finish(y), std::move(facts)};
}

}  // namespace turnpike::detail::formats
