// GuitarML's files: recurrent layers and a linear one, under PyTorch's names.
#include "formats/audio_files.h"

namespace turnpike::detail::formats {

AudioSource read_guitarml(const Json& file) {
  const Json data = file["model_data"];
  const Json tensors = file["state_dict"];
  data["model"].one_of({"SimpleRNN"});
  const bool is_lstm = data["unit_type"].one_of({"LSTM", "GRU"}) == 0;
  data.allow_only({"model", "unit_type", "input_size", "hidden_size", "num_layers", "output_size",
                   "skip", "bias_fl"});
  const Index inputs = data["input_size"].whole(1, kMostChannels);
  const Index units = data["hidden_size"].whole(1, kMostChannels);
  const Index layers = data["num_layers"].whole(1, kMostRecurrentLayers);
  const Index outputs = data["output_size"].whole(1, kMostChannels);
  const bool adds_audio = data["skip"].whole(0, 1) == 1;
  const bool has_bias = data["bias_fl"].flag();

  AudioFacts facts("GuitarML");
  facts.architecture = is_lstm ? "LSTM" : "GRU";
  facts.usual_rate = 44100;
  std::vector<std::string> names;
  const auto tensor = [&](std::string name, std::initializer_list<Index> shape) {
    std::vector<float> values = tensors[names.emplace_back(std::move(name))].tensor(shape);
    facts.weights += std::ssize(values);
    return values;
  };
  const Index rows = (is_lstm ? 4 : 3) * units;
  graph::Recurrence stack = {is_lstm ? Cell::lstm : Cell::gru};
  for (Index layer = 0; layer < layers; ++layer) {
    const std::string k = std::to_string(layer);
    graph::Recurrence::Weights& w = stack.layers.emplace_back();
    w.input = tensor("rec.weight_ih_l" + k, {rows, layer == 0 ? inputs : units});
    w.recurrent = tensor("rec.weight_hh_l" + k, {rows, units});
    w.input_bias = tensor("rec.bias_ih_l" + k, {rows});
    w.recurrent_bias = tensor("rec.bias_hh_l" + k, {rows});
  }
  const std::vector<float> matrix = tensor("lin.weight", {outputs, units});
  const std::vector<float> bias = has_bias ? tensor("lin.bias", {outputs}) : std::vector<float>();
  tensors.allow_only(std::vector<std::string_view>(names.begin(), names.end()));

  graph::Builder builder(inputs);
  const Value x = builder.input();
  const Value y = convolve(recurrent(x, units, std::move(stack)), {.outputs = outputs,
                                                                   .weights = matrix,
                                                                   .output_stride = units,
                                                                   .input_stride = 1,
                                                                   .bias = bias});
  return {std::move(builder).finish(adds_audio ? y + view(x, 0, 1) : y), std::move(facts)};
}

}  // namespace turnpike::detail::formats
