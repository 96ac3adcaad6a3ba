// Draws NAM files.
#pragma once

#include "models/drawing.h"

namespace test {

class NamDrawing : public Drawing {
 public:
  using Drawing::Drawing;

  // An inner model, as in a container or for a condition, has no inner model of its own.
  Json wavenet(Index inputs, Index outputs, bool is_inner = false, bool slims = false) {
    Json config = Json::object({{"head_scale", 0.02}});
    Json weights;
    set(config, "in_channels", inputs, 1);
    Index condition = inputs;
    if (!is_inner && one_in(4)) {
      condition = pick({1, 2, 3, 4, 6, 8});
      config["condition_dsp"] = inner(inputs, condition);
    } else if (one_in(2)) {
      config["condition_dsp"] = Json();
    }

    // The head of an array gives the next one's skip sum, whose width is its channels.
    const bool has_final_head = !slims && one_in(4);
    std::vector<Index> widths = {inputs};
    for (Index arrays = pick({1, 1, 2, 2, 3}); arrays > 0; --arrays)
      widths.push_back(is_inner ? between(1, 9) : width());
    widths.push_back(has_final_head ? between(1, 9) : outputs);
    const Index slimmed = between(1, std::ssize(widths) - 2);
    for (Index i = 1; i + 1 < std::ssize(widths); ++i) {
      Array array = {.config = Json::object({{"input_size", widths[i - 1]},
                                             {"condition_size", condition},
                                             {"channels", widths[i]}}),
                     .in = widths[i - 1],
                     .q = condition,
                     .c = widths[i],
                     .out = widths[i + 1],
                     .is_first = i == 1,
                     .is_plain = slims,
                     .slims = slims && (i == slimmed || one_in(2))};
      draw_widths(array);
      draw_layers(array, weights);
      draw_head(array, weights);
      config["layers"].add(array.config);
    }
    if (has_final_head) {
      config["head"] = final_head(widths.back(), outputs, weights);
    } else if (one_in(2)) {
      config["head"] = Json();
    }
    weights.add(real(0.4, 1.2));
    return envelope("WaveNet", config, weights);
  }

  Json lstm(Index inputs, Index outputs, Index hidden) {
    const Index layers = hidden > 24 ? 1 : pick({1, 1, 2, 3});
    Json config =
        Json::object({{"num_layers", layers}, {"input_size", inputs}, {"hidden_size", hidden}});
    set_channels(config, inputs, outputs);
    Json weights;
    for (Index layer = 0; layer < layers; ++layer) {
      const Index in = layer == 0 ? inputs : hidden;
      for (Index row = 0; row < 4 * hidden; ++row) {
        add_weights(weights, in, in, 1.5);
        add_weights(weights, hidden, hidden);
      }
      add_numbers(weights, 6 * hidden, -0.5, 0.5);
    }
    add_conv(weights, hidden, outputs, 1, 1, true, 2);
    return envelope("LSTM", config, weights);
  }

  Json convnet(Index inputs, Index outputs, Index channels) {
    const bool has_norm = one_in(2);
    const Index groups = divisor(inputs, channels);
    Json config = Json::object(
        {{"channels", channels}, {"batchnorm", has_norm}, {"activation", activation(channels)}});
    set(config, "groups", groups, 1);
    set_channels(config, inputs, outputs);
    Json weights;
    for (Index block = 0, blocks = between(1, 5); block < blocks; ++block) {
      config["dilations"].add(dilation());
      add_conv(weights, block == 0 ? inputs : channels, channels, 2, groups, !has_norm, 1.3);
      if (!has_norm) continue;
      add_numbers(weights, channels, -0.3, 0.3);
      add_numbers(weights, 2 * channels, 0.5, 1.5);
      add_numbers(weights, channels, -0.3, 0.3);
      weights.add(pick({1e-5, 0.1}));
    }
    add_conv(weights, channels, outputs, 1, 1, true);
    return envelope("ConvNet", config, weights);
  }

  Json linear(Index inputs, Index outputs, Index taps) {
    const bool bias = one_in(2);
    Json config = Json::object({{"receptive_field", taps}, {"bias", bias}});
    set_channels(config, inputs, outputs);
    if (one_in(2)) config["implementation"] = pick({"auto", "direct", "fft"});
    Json weights;
    add_conv(weights, 1, 1, taps, 1, bias);
    return envelope("Linear", config, weights);
  }

  Json container() {
    Json models;
    for (const double limit : {0.2, 0.5, 0.8}) {
      if (!one_in(3)) models.add(Json::object({{"max_value", limit}, {"model", inner(1, 1)}}));
    }
    models.add(Json::object({{"max_value", pick({1.0, 1.5})}, {"model", inner(1, 1)}}));
    return envelope("SlimmableContainer", Json::object({{"submodels", models}}), Json::list());
  }

 private:
  struct Array {
    Json config;
    Index in;       // the channels that come in
    Index q;        // of the condition
    Index c;        // of the residual path
    Index out;      // of its head
    bool is_first;  // its skip sum can have any width
    bool is_plain;  // it is in a slimmable model: no groups, and one tap in its head
    bool slims;
    Index b = 0;  // after the activation
    Index s = 0;  // of the skip sum
    bool has_layer1x1 = true;
    bool has_head1x1 = false;
  };

  Json envelope(const char* architecture, const Json& config, const Json& weights) {
    Json file = Json::object({{"version", pick({"0.5.0", "0.5.4", "0.6.0", "0.7.0"})},
                              {"architecture", architecture},
                              {"config", config},
                              {"weights", weights}});
    if (rate_ != 0) file["sample_rate"] = rate_;
    if (one_in(2))
      file["metadata"] = one_in(2) ? Json() : Json::object({{"loudness", -20}, {"gain", {}}});
    if (one_in(4)) file["notes"] = "drawn";
    return file;
  }

  Json inner(Index inputs, Index outputs) {
    switch (between(0, 4)) {
      case 0: return lstm(inputs, outputs, between(1, 8));
      case 1: return convnet(inputs, outputs, between(1, 8));
      case 2: return linear(inputs, outputs, between(1, 40));
      default: return wavenet(inputs, outputs, true);
    }
  }

  void set_channels(Json& config, Index inputs, Index outputs) {
    set(config, "in_channels", inputs, 1);
    set(config, "out_channels", outputs, 1);
  }
  void add_weights(Json& weights, Index count, Index terms, double gain = 1) {
    add_numbers(weights, count, -gain * unit_range(terms), gain * unit_range(terms));
  }
  void add_conv(Json& weights, Index in, Index out, Index taps, Index groups, bool bias,
                double gain = 1) {
    add_weights(weights, out * in / groups * taps, in / groups * taps, gain);
    if (bias) add_numbers(weights, out, -0.3, 0.3);
  }

  // With 0 channels it has no list of slopes.
  Json activation(Index channels) {
    const std::string name =
        pick({"Tanh", "Sigmoid", "ReLU", "Hardtanh", "LeakyReLU", "PReLU", "PReLU", "SiLU",
              "Hardswish", "Softsign", "LeakyHardtanh", "LeakyHardTanh", "Fasttanh"});
    if (one_in(3)) return name.c_str();
    Json f = Json::object({{"type", name.c_str()}});
    if (name == "PReLU" && channels > 0 && !one_in(3)) {
      f["negative_slopes"] = numbers({channels}, -0.5, 1.2);
    } else if (name == "PReLU" || name == "LeakyReLU") {
      // Outside 0 to 1, the larger of x and its multiple is not the answer.
      if (!one_in(4)) f["negative_slope"] = pick({0.2, 0.2, -0.3, 1.25});
    } else if (name.starts_with("LeakyHard")) {
      if (!one_in(4)) f["min_val"] = real(-0.8, -0.1);
      if (!one_in(4)) f["max_val"] = real(0.1, 0.8);
      if (!one_in(4)) f["min_slope"] = real(0, 0.5);
      if (!one_in(4)) f["max_slope"] = real(0, 0.5);
    }
    return f;
  }

  Index groups(const Array& array, Index in, Index out) {
    return array.is_plain || one_in(2) ? 1 : divisor(in, out);
  }

  void draw_widths(Array& a) {
    // Slimming changes the width of the sum that comes in, and leaves that of head1x1 alone.
    a.has_head1x1 = one_in(3) && (a.is_first || !a.slims);
    a.has_layer1x1 = !one_in(6);
    const bool is_free = a.has_layer1x1 && (a.is_first || a.has_head1x1);
    a.b = is_free && one_in(2) ? pick<Index>({between(1, a.c + 3), (a.c + 1) / 2}) : a.c;
    a.s = !a.has_head1x1 ? a.b : a.is_first ? pick<Index>({a.b, between(1, 12)}) : a.c;
    set(a.config, "bottleneck", a.b, a.c);
    set(a.config, "layer1x1",
        Json::object({{"active", a.has_layer1x1}, {"groups", groups(a, a.b, a.c)}}),
        Json::object({{"active", true}, {"groups", 1}}));
    if (a.has_head1x1 || one_in(2)) {
      a.config["head1x1"] = Json::object(
          {{"active", a.has_head1x1}, {"out_channels", a.s}, {"groups", groups(a, a.b, a.s)}});
    }
    set(a.config, "groups_input", groups(a, a.c, a.b), 1);
    set(a.config, "groups_input_mixin", groups(a, a.q, a.b), 1);
    if (!a.slims) {
      if (one_in(2)) a.config["slimmable"] = Json();
      return;
    }
    Json options = Json::object();
    if (!one_in(3)) {
      for (Index c = 1; c <= a.c; ++c) {
        if (c == a.c || one_in(3)) options["allowed_channels"].add(c);
      }
    }
    a.config["slimmable"] =
        Json::object({{"method", "slice_channels_uniform"}, {"kwargs", options}});
  }

  // Gives each layer's mode.
  std::vector<std::string> draw_gating(Array& a, Index layers) {
    std::vector<std::string> modes(layers, pick({"none", "gated", "blended"}));
    const Index form = between(0, 2);
    if (form == 0) {
      modes.assign(layers, pick({"none", "none", "gated"}));
      set(a.config, "gated", modes[0] == "gated", false);
      if (one_in(3)) a.config["secondary_activation"] = "Tanh";
      return modes;
    }
    if (one_in(3)) a.config["gated"] = one_in(2);
    if (form == 1) {
      a.config["gating_mode"] = modes[0].c_str();
      if (!one_in(3)) a.config["secondary_activation"] = activation(a.b);
      return modes;
    }
    Json second;
    for (std::string& mode : modes) {
      mode = pick({"none", "gated", "blended"});
      a.config["gating_mode"].add(mode.c_str());
      second.add(mode != "none" ? activation(a.b) : pick<Json>({Json(), ""}));
    }
    if (!one_in(4)) a.config["secondary_activation"] = one_in(3) ? activation(a.b) : second;
    return modes;
  }

  struct Film {
    const char* key;
    Index width;
    bool doubles = false;  // in a gated or blended layer
    bool is_allowed = true;
    Index groups = 0;  // 0 if it is inactive
    bool shift = true;
  };

  std::vector<Film> draw_films(Array& a) {
    std::vector<Film> films = {{"conv_pre_film", a.c},
                               {"conv_post_film", a.b, true},
                               {"input_mixin_pre_film", a.q},
                               {"input_mixin_post_film", a.b, true},
                               {"activation_pre_film", a.b, true},
                               {"activation_post_film", a.b},
                               {"layer1x1_post_film", a.c, false, a.has_layer1x1},
                               {"head1x1_post_film", a.s, false, a.has_head1x1}};
    const int rarity = pick({1, 2, 4, 1000, 1000});
    for (Film& film : films) {
      if (!film.is_allowed || !one_in(rarity)) {
        if (one_in(2))
          a.config[film.key] = pick<Json>(
              {false, Json::object({{"active", false}, {"shift", true}, {"groups", 1}})});
        continue;
      }
      film.groups = groups(a, a.q, film.width);
      film.shift = one_in(2);
      Json options = Json::object();
      set(options, "active", true, true);
      set(options, "shift", film.shift, true);
      set(options, "groups", film.groups, 1);
      a.config[film.key] = options;
    }
    return films;
  }

  void draw_layers(Array& a, Json& weights) {
    const Index layers = between(1, a.c > 40 ? 1 : a.c > 16 ? 3 : 6);
    const std::vector<std::string> modes = draw_gating(a, layers);
    const std::vector<Film> films = draw_films(a);
    const auto draw_taps = [&] { return between(1, a.c <= 16 && one_in(4) ? 15 : 4); };
    const bool lists_taps = one_in(2);
    const bool lists_activations = one_in(2);
    if (!lists_taps) a.config["kernel_size"] = draw_taps();
    if (!lists_activations) a.config["activation"] = activation(a.b);
    const auto groups_of = [&](const char* key) {
      return a.config.get(key).get("groups").whole(1);
    };

    add_conv(weights, a.in, a.c, 1, 1, false);
    for (const std::string& mode : modes) {
      const Index taps = lists_taps ? draw_taps() : a.config.get("kernel_size").whole();
      if (lists_taps) a.config["kernel_sizes"].add(taps);
      if (lists_activations) a.config["activation"].add(activation(a.b));
      a.config["dilations"].add(taps > 4 ? between(1, 13) : dilation());
      const Index halves = mode == "none" ? 1 : 2;
      add_conv(weights, a.c, halves * a.b, taps, a.config.get("groups_input").whole(1), true, 0.8);
      add_conv(weights, a.q, halves * a.b, 1, a.config.get("groups_input_mixin").whole(1), false,
               0.6);
      if (a.has_layer1x1) add_conv(weights, a.b, a.c, 1, groups_of("layer1x1"), true, 0.6);
      if (a.has_head1x1) add_conv(weights, a.b, a.s, 1, groups_of("head1x1"), true);
      for (const Film& film : films) {
        if (film.groups == 0) continue;
        const Index n = film.width * (film.doubles ? halves : 1);
        add_conv(weights, a.q, film.shift ? 2 * n : n, 1, film.groups, false, 0.25);
        add_numbers(weights, n, 0.6, 1.1);
        if (film.shift) add_numbers(weights, n, -0.2, 0.2);
      }
    }
  }

  void draw_head(Array& a, Json& weights) {
    const bool bias = one_in(2);
    Index taps = 1;
    if (one_in(2)) {
      a.config["head_size"] = a.out;
      a.config["head_bias"] = bias;
      if (one_in(3)) a.config["head"] = Json();
    } else {
      if (!a.is_plain) taps = pick({1, 2, 3, a.s * a.out > 200 ? 2 : 16});
      Json head = Json::object({{"out_channels", a.out}, {"kernel_size", taps}, {"bias", bias}});
      set(head, "head_dilation", pick({1, 1, 2, 5}), 1);
      a.config["head"] = head;
    }
    add_conv(weights, a.s, a.out, taps, 1, bias, 0.7);
  }

  Json final_head(Index in, Index outputs, Json& weights) {
    const Index channels = between(1, 20);
    Json head = Json::object(
        {{"channels", channels}, {"out_channels", outputs}, {"activation", activation(0)}});
    set(head, "in_channels", in, in);
    for (Index left = between(1, 3); left > 0; --left, in = channels) {
      const Index taps = between(1, 5);
      head["kernel_sizes"].add(taps);
      add_conv(weights, in, left == 1 ? outputs : channels, taps, 1, true, 1.3);
    }
    return head;
  }

  double rate_ = pick({0.0, 48'000.0, 44'100.0, 22'050.5});  // for the inner models too
};

}  // namespace test
