// The files whose weights are nested lists: RTNeural's, with AIDA-X's keys, and GuitarML's.
#pragma once

#include "reference/signal.h"

namespace reference::rtneural {

inline Signal activate(const std::string& name, Signal x) {
  for (double& v : x.values) {
    if (name == "tanh") v = std::tanh(v);
    if (name == "relu") v = relu(v);
    if (name == "sigmoid") v = sigmoid(v);
    if (name == "elu") v = v > 0 ? v : std::expm1(v);
    if (name == "softmax") v = std::exp(v);
  }
  if (name != "softmax") return x;
  return tabulate(x.frames, x.channels, [&](Index t, Index c) {
    double sum = 0;
    for (Index j = 0; j < x.channels; ++j) sum += x.at(t, j);
    return x.at(t, c) / sum;
  });
}

// From Keras's [taps, inputs, outputs].
inline Doubles outputs_first(const Doubles& w, Index taps, Index outputs) {
  const Index inputs = std::ssize(w) / taps / outputs;
  Doubles turned;
  for (Index o = 0; o < outputs; ++o) {
    for (Index j = 0; j < inputs; ++j) {
      for (Index k = 0; k < taps; ++k) turned.push_back(w[(k * inputs + j) * outputs + o]);
    }
  }
  return turned;
}

inline Signal layer(const Json& config, const Signal& x, Pass& pass) {
  const std::string& type = config.get("type").text;
  const std::string& activation = config.get("activation").text;
  const Index n = config.get("shape").items.back().whole();
  std::vector<Doubles> w;
  for (const Json& tensor : config.get("weights").items) {
    w.push_back(flat(tensor));
    pass.facts.weights += std::ssize(w.back());
  }
  const auto mix = [](Index outputs, const Doubles& matrix, const Doubles& bias) {
    return Convolution{outputs, 1, 1, 1, outputs_first(matrix, 1, outputs), bias};
  };
  if (type == "dense" || type == "time-distributed-dense")
    return activate(activation, convolve(mix(n, w[0], w.size() > 1 ? w[1] : Doubles()), x, pass));
  if (type == "conv1d") {
    const Index taps = config.get("kernel_size").items.back().whole();
    const Convolution conv = {n,
                              taps,
                              config.get("dilation").items.back().whole(),
                              config.get("groups").whole(1),
                              outputs_first(w[0], taps, n),
                              w[1]};
    return activate(activation, convolve(conv, x, pass));
  }
  if (type == "lstm")
    return recur({Recurrence::ifgo, mix(4 * n, w[0], w[2]), mix(4 * n, w[1], {})}, x, pass);
  if (type == "gru") {
    const std::vector<Json>& biases = config.get("weights").items[2].items;
    return recur(
        {Recurrence::zrn, mix(3 * n, w[0], flat(biases[0])), mix(3 * n, w[1], flat(biases[1]))}, x,
        pass);
  }
  if (type == "prelu") {
    return tabulate(x.frames, n, [&](Index t, Index c) {
      return x.at(t, c) * (x.at(t, c) >= 0 ? 1 : w[0][w[0].size() == 1 ? 0 : c]);
    });
  }
  if (type != "batchnorm") return activate(activation, x);
  if (w.size() == 2) w.insert(w.begin(), {Doubles(n, 1), Doubles(n, 0)});
  return normalize({w[2], w[3], w[0], w[1], config.get("epsilon").number}, x);
}

inline Signal play(const Json& file, Signal input, Pass& pass) {
  const auto gain = [&](const char* key) { return std::pow(10, file.get(key).number_or(0) / 20); };
  for (Index t = 0; t < input.frames; ++t) input.at(t, 0) *= gain("in_gain");
  Signal x = input;
  for (const Json& config : file.get("layers").items) x = layer(config, x, pass);
  const double dry = file.get("in_skip").number_or(0);
  const double level = gain("out_gain");
  return tabulate(x.frames, x.channels,
                  [&](Index t, Index c) { return (x.at(t, c) + dry * input.at(t, 0)) * level; });
}

}  // namespace reference::rtneural

namespace reference::guitarml {

inline Signal play(const Json& file, const Signal& input, Pass& pass) {
  const Json& config = file.get("model_data");
  const auto mix = [&](const std::string& matrix, const std::string& bias) {
    const Json& rows = file.get("state_dict").get(matrix);
    Convolution conv = {
        std::ssize(rows.items), 1, 1, 1, flat(rows), flat(file.get("state_dict").get(bias))};
    pass.facts.weights += std::ssize(conv.weights) + std::ssize(conv.bias);
    return conv;
  };
  Signal x = input;
  for (Index layer = 0; layer < config.get("num_layers").whole(); ++layer) {
    const std::string k = std::to_string(layer);
    x = recur({config.get("unit_type").text == "LSTM" ? Recurrence::ifgo : Recurrence::rzn,
               mix("rec.weight_ih_l" + k, "rec.bias_ih_l" + k),
               mix("rec.weight_hh_l" + k, "rec.bias_hh_l" + k)},
              x, pass);
  }
  x = convolve(mix("lin.weight", "lin.bias"), x, pass);
  const double dry = config.get("skip").number;
  return tabulate(x.frames, x.channels,
                  [&](Index t, Index c) { return x.at(t, c) + dry * input.at(t, 0); });
}

}  // namespace reference::guitarml
