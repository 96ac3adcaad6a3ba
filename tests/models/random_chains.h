// Draws the files whose weights are nested lists: RTNeural's, AIDA-X's and GuitarML's.
#pragma once

#include "models/drawing.h"

namespace test {

class ChainDrawing : public Drawing {
 public:
  using Drawing::Drawing;

  Json rtneural() {
    Index channels = pick({1, 1, 2, 4, 6});
    Json file = Json::object({{"in_shape", shape(channels)}});
    for (Index left = between(1, 6); left > 0; --left) {
      const std::string type =
          pick({"dense", "time-distributed-dense", "conv1d", "conv1d", "conv1d", "prelu",
                "batchnorm", "activation", one_in(2) ? "lstm" : "gru"});
      const Index in = channels;
      if (type == "lstm" || type == "gru") {
        channels = between(1, 12);
      } else if (type == "conv1d" || type.ends_with("dense")) {
        channels = in <= 12 && one_in(3) ? in * between(1, 3) : width();
      }
      file["layers"].add(layer(type, in, channels));
    }
    return file;
  }

  Json aidax() {
    const Index inputs = between(1, 3);
    const Index hidden = one_in(8) ? pick({40, 64, 80}) : pick({8, 12, 16, 20, 24, 32});
    Json head = layer("dense", hidden, 1);
    head["activation"] = "";
    Json file = Json::object(
        {{"in_shape", shape(inputs)},
         {"layers", Json::list({layer(pick({"lstm", "gru"}), inputs, hidden), head})}});
    // What is not a number counts as absent.
    if (!one_in(4)) file["in_gain"] = pick<Json>({-6, 3.5, 3.5, "6", Json()});
    if (!one_in(4)) file["in_skip"] = pick<Json>({1, 1, 0, "1", true});
    if (!one_in(4)) file["out_gain"] = pick<Json>({-4.5, 2, 2, "6", Json()});
    if (one_in(2)) {
      file["metadata"] = Json::object({{"samplerate", "48000"}, {"esr", 0.01}});
      file["input_batch"] = biases({4, inputs});
      file["output_batch"] = biases({4, 1});
    }
    return file;
  }

  Json guitarml() {
    const bool is_lstm = one_in(2);
    const bool bias = !one_in(3);
    const Index inputs = between(1, 4);
    const Index outputs = pick({1, 1, 2, 3});
    const Index hidden = between(1, pick({8, 20, 40}));
    const Index layers = hidden > 16 ? 1 : between(1, 3);
    const Index rows = (is_lstm ? 4 : 3) * hidden;
    Json tensors;
    for (Index layer = 0; layer < layers; ++layer) {
      const std::string k = std::to_string(layer);
      const Index in = layer == 0 ? inputs : hidden;
      tensors["rec.weight_ih_l" + k] = matrix({rows, in}, (in + 1) / 2);
      tensors["rec.weight_hh_l" + k] = matrix({rows, hidden}, 2 * hidden);
      tensors["rec.bias_ih_l" + k] = biases({rows});
      tensors["rec.bias_hh_l" + k] = biases({rows});
    }
    tensors["lin.weight"] = matrix({outputs, hidden}, (hidden + 3) / 4);
    if (bias) tensors["lin.bias"] = biases({outputs});
    const Json config = Json::object({{"model", "SimpleRNN"},
                                      {"unit_type", is_lstm ? "LSTM" : "GRU"},
                                      {"input_size", inputs},
                                      {"hidden_size", hidden},
                                      {"num_layers", layers},
                                      {"output_size", outputs},
                                      {"skip", between(0, 1)},
                                      {"bias_fl", bias}});
    return Json::object({{"model_data", config}, {"state_dict", tensors}});
  }

 private:
  static Json shape(Index channels) { return Json::list({Json(), Json(), channels}); }

  Json layer(const std::string& type, Index in, Index n) {
    Json config = Json::object({{"type", type.c_str()}, {"shape", shape(n)}});
    // Over one channel, a softmax is a constant. Some layers have the key and ignore it.
    set(config, "activation",
        pick({"", "tanh", "relu", "sigmoid", "elu", n > 1 ? "softmax" : "tanh"}),
        type == "activation" ? Json() : "");
    Json weights = Json::list();
    if (type.ends_with("dense")) {
      weights.add(matrix({in, n}, (in + 1) / 2));
      if (!one_in(3)) weights.add(biases({n}));
    } else if (type == "conv1d") {
      const Index taps = between(1, 5);
      const Index groups = one_in(2) ? 1 : divisor(in, n);
      config["kernel_size"] = Json::list({taps});
      config["dilation"] = Json::list({dilation()});
      set(config, "groups", groups, 1);
      weights = Json::list({matrix({taps, in / groups, n}, taps * in / groups), biases({n})});
    } else if (type == "lstm" || type == "gru") {
      const Index rows = (type == "lstm" ? 4 : 3) * n;
      weights = Json::list({matrix({in, rows}, (in + 1) / 2), matrix({n, rows}, 2 * n),
                            type == "lstm" ? biases({rows}) : biases({2, rows})});
    } else if (type == "prelu") {
      weights.add(numbers({1, one_in(3) ? 1 : n}, -0.5, 1.2));
    } else if (type == "batchnorm") {
      config["epsilon"] = pick({0.001, 0.1});
      if (one_in(2)) weights = Json::list({numbers({n}, 0.5, 1.5), biases({n})});
      weights.add(biases({n}));
      weights.add(numbers({n}, 0.5, 1.5));
    }
    config["weights"] = weights;
    return config;
  }
};

}  // namespace test
