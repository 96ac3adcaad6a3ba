// The architectures of NAM files.
#pragma once

#include <stdexcept>

#include "reference/signal.h"

namespace reference::nam {

inline Signal play(const Json& file, const Signal& x, Pass& pass);

inline Signal activate(const Json& f, const Signal& x) {
  const std::string& name = f.kind == Json::Kind::text ? f.text : f.get("type").text;
  const auto map = [&](const auto& function) {
    return tabulate(x.frames, x.channels, [&](Index t, Index c) { return function(x.at(t, c)); });
  };
  if (name == "Tanh") return map([](double v) { return std::tanh(v); });
  if (name == "Sigmoid") return map(sigmoid);
  if (name == "ReLU") return map(relu);
  if (name == "Hardtanh") return map([](double v) { return std::clamp(v, -1.0, 1.0); });
  if (name == "SiLU") return map([](double v) { return v * sigmoid(v); });
  if (name == "Hardswish") return map([](double v) { return v * std::clamp(v + 3, 0.0, 6.0) / 6; });
  if (name == "Softsign") return map([](double v) { return v / (1 + std::abs(v)); });
  if (name == "LeakyReLU" || name == "PReLU") {
    const Json& slopes =
        f.get(f.get("negative_slope").is_null() ? "negative_slopes" : "negative_slope");
    return tabulate(x.frames, x.channels, [&](Index t, Index c) {
      return x.at(t, c) * (x.at(t, c) > 0 ? 1 : slopes.for_each(c).number_or(0.01));
    });
  }
  if (name == "LeakyHardtanh" || name == "LeakyHardTanh") {
    const double low = f.get("min_val").number_or(-1);
    const double high = f.get("max_val").number_or(1);
    const double below = f.get("min_slope").number_or(0.01);
    const double above = f.get("max_slope").number_or(0.01);
    return map([&](double v) {
      return v < low ? low + (v - low) * below : v > high ? high + (v - high) * above : v;
    });
  }
  if (name != "Fasttanh") throw std::runtime_error("the reference has no activation " + name);
  return map([](double v) {
    const double a = std::abs(v);
    return v * (2.45550750702956 * (1 + a) + (0.893229853513558 + 0.821226666969744 * a) * a * a) /
           (2.44506634652299 + (2.44506634652299 + a * a) * a * (1 + 0.814642734961073 * a));
  });
}

// A number of channels, as the list of weights has it and as a slimmed model plays it.
struct Width {
  Width(Index both) : stored(both), played(both) {}
  Width(Index in_file, Index in_play) : stored(in_file), played(in_play) {}
  [[nodiscard]] Width times(Index n) const { return {n * stored, n * played}; }

  Index stored;
  Index played;
};

// Takes weights from the front of a file's list.
class Weights {
 public:
  Weights(const Json& file, Pass& pass) : all_(flat(file.get("weights"))), pass_(pass) {}

  Doubles take(Index count) { return take(1, count); }
  // The leading rows and columns of a matrix.
  Doubles take(Width rows, Width columns) {
    Doubles cut;
    for (Index r = 0; r < rows.played; ++r) {
      for (Index c = 0; c < columns.played; ++c)
        cut.push_back(all_.at(next_ + r * columns.stored + c));
    }
    next_ += rows.stored * columns.stored;
    pass_.facts.weights += std::ssize(cut);
    return cut;
  }
  Convolution conv(Width in, Width out, Index taps, Index dilation, Index groups, bool bias) {
    const Width depth = {in.stored / groups * taps, in.played / groups * taps};
    return {out.played, taps, dilation, groups, take(out, depth), bias ? take(out, 1) : Doubles()};
  }
  Convolution mix(Width in, Width out, Index groups, bool bias) {
    return conv(in, out, 1, 1, groups, bias);
  }
  [[nodiscard]] bool is_used_up() const { return next_ == std::ssize(all_); }

 private:
  Doubles all_;
  Index next_ = 0;
  Pass& pass_;
};

inline Signal columns(const Signal& x, Index first, Index count) {
  return tabulate(x.frames, count, [&](Index t, Index c) { return x.at(t, first + c); });
}

inline Width channels_of(const Json& array, double size) {
  const Index full = array.get("channels").whole();
  if (array.get("slimmable").is_null()) return full;
  const Json& allowed = array.get("slimmable").get("kwargs").get("allowed_channels");
  const Index n = allowed.is_null() ? full : std::ssize(allowed.items);
  const Index entry = std::min(static_cast<Index>(size * static_cast<double>(n)), n - 1);
  return {full, allowed.is_null() ? entry + 1 : allowed.items[entry].whole()};
}

// One layer array of a WaveNet.
class LayerArray {
 public:
  LayerArray(const Json& config, const Signal& condition, Weights& weights, Pass& pass)
      : config_(config), q_(condition), weights_(weights), pass_(pass) {
    c = channels_of(config, pass.size);
    const Index bottleneck = config.get("bottleneck").whole(c.stored);
    b = {bottleneck, std::max<Index>(1, bottleneck * c.played / c.stored)};
    s = is_active("head1x1", false) ? config.get("head1x1").get("out_channels").whole() : b;
  }

  void run_layer(std::size_t index, Signal& x, Signal& skip) {
    const bool is_old = config_.get("gating_mode").is_null();
    const std::string mode = !is_old ? config_.get("gating_mode").for_each(index).text
                             : config_.get("gated").flag() ? "gated"
                                                           : "none";
    const Width z_width = b.times(mode == "none" ? 1 : 2);
    const Index taps =
        config_.get("kernel_size").whole(config_.get("kernel_sizes").for_each(index).whole());
    const Convolution conv =
        weights_.conv(c, z_width, taps, config_.get("dilations").items[index].whole(),
                      config_.get("groups_input").whole(1), true);
    const Convolution mixin =
        weights_.mix(q_.channels, z_width, config_.get("groups_input_mixin").whole(1), false);
    const Convolution layer1x1 = optional_mix("layer1x1", true, c);
    const Convolution head1x1 = optional_mix("head1x1", false, s);

    // The FiLMs are used in the order of their weights.
    const Signal dilated =
        film("conv_post_film", z_width, convolve(conv, film("conv_pre_film", c, x), pass_));
    const Signal mixed =
        film("input_mixin_post_film", z_width,
             convolve(mixin, film("input_mixin_pre_film", q_.channels, q_), pass_));
    const Signal z = film("activation_pre_film", z_width, dilated + mixed);
    Signal a = activate(config_.get("activation").for_each(index), columns(z, 0, b.played));
    if (mode != "none") {
      const Json& second = config_.get("secondary_activation").for_each(index);
      const Signal w = activate(is_old || second.is_null() ? Json("Sigmoid") : second,
                                columns(z, b.played, b.played));
      a = tabulate(a.frames, a.channels, [&](Index t, Index i) {
        return w.at(t, i) * a.at(t, i) + (mode == "blended" ? (1 - w.at(t, i)) * z.at(t, i) : 0);
      });
    }
    a = film("activation_post_film", b, a);
    if (layer1x1.outputs > 0) {
      const Signal update = convolve(layer1x1, a, pass_);
      // NAM's player reads this FiLM in every mode, and applies it in one.
      const Signal modulated = film("layer1x1_post_film", c, update);
      x = x + (mode == "blended" ? modulated : update);
    }
    skip = skip +
           (head1x1.outputs > 0 ? film("head1x1_post_film", s, convolve(head1x1, a, pass_)) : a);
  }

  Width c = 0;  // of the residual path
  Width b = 0;  // after the activation
  Width s = 0;  // of the skip sum

 private:
  [[nodiscard]] bool is_active(const char* key, bool if_absent) const {
    const Json& part = config_.get(key);
    return part.kind == Json::Kind::object ? part.get("active").flag(true) : part.flag(if_absent);
  }
  // It has no outputs if it is inactive.
  Convolution optional_mix(const char* key, bool if_absent, Width out) {
    if (!is_active(key, if_absent)) return {0};
    return weights_.mix(b, out, config_.get(key).get("groups").whole(1), true);
  }
  Signal film(const char* key, Width n, const Signal& v) {
    if (!is_active(key, false)) return v;
    const bool shift = config_.get(key).get("shift").flag(true);
    const Index groups = config_.get(key).get("groups").whole(1);
    const Signal m =
        convolve(weights_.mix(q_.channels, n.times(shift ? 2 : 1), groups, true), q_, pass_);
    return tabulate(v.frames, n.played, [&](Index t, Index i) {
      return v.at(t, i) * m.at(t, i) + (shift ? m.at(t, n.played + i) : 0);
    });
  }

  const Json& config_;
  const Signal& q_;
  Weights& weights_;
  Pass& pass_;
};

inline Signal wavenet(const Json& config, Weights& weights, const Signal& input, Pass& pass) {
  const Json& inner = config.get("condition_dsp");
  const Signal q = inner.is_null() ? input : play(inner, input, pass);
  const std::vector<Json>& arrays = config.get("layers").items;
  Signal x = input;
  Signal skip(0, 0);
  Width in = input.channels;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    LayerArray array(arrays[i], q, weights, pass);
    if (i == 0) skip = Signal(x.frames, array.s.played);
    x = convolve(weights.mix(in, array.c, 1, false), x, pass);
    for (std::size_t layer = 0; layer < arrays[i].get("dilations").items.size(); ++layer)
      array.run_layer(layer, x, skip);
    const Json& head = arrays[i].get("head");
    Width out = head.get("out_channels").whole(arrays[i].get("head_size").whole());
    if (i + 1 < arrays.size()) out.played = LayerArray(arrays[i + 1], q, weights, pass).s.played;
    skip = convolve(weights.conv(array.s, out, head.get("kernel_size").whole(1),
                                 head.get("head_dilation").whole(1), 1,
                                 head.get("bias").flag(arrays[i].get("head_bias").flag())),
                    skip, pass);
    in = array.c;
  }

  // The scale comes after the final head's weights, but is applied before it.
  const Json& head = config.get("head");
  const std::vector<Json>& kernel_sizes = head.get("kernel_sizes").items;
  std::vector<Convolution> convolutions;
  for (const Json& taps : kernel_sizes) {
    const Index out = head.get(&taps == &kernel_sizes.back() ? "out_channels" : "channels").whole();
    convolutions.push_back(
        weights.conv(convolutions.empty() ? skip.channels : convolutions.back().outputs, out,
                     taps.whole(), 1, 1, true));
  }
  const double scale = weights.take(1)[0];
  for (double& value : skip.values) value *= scale;
  for (const Convolution& conv : convolutions)
    skip = convolve(conv, activate(head.get("activation"), skip), pass);
  return skip;
}

inline Signal lstm(const Json& config, Weights& weights, Signal x, Pass& pass) {
  const Index n = config.get("hidden_size").whole();
  const Index layers = config.get("num_layers").whole();
  for (Index layer = 0; layer < layers; ++layer) {
    Recurrence cell = {Recurrence::ifgo, {4 * n}, {4 * n}};
    for (Index row = 0; row < 4 * n; ++row) {
      for (const double w : weights.take(x.channels)) cell.input.weights.push_back(w);
      for (const double w : weights.take(n)) cell.hidden.weights.push_back(w);
    }
    cell.input.bias = weights.take(4 * n);
    cell.h = weights.take(n);
    cell.c = weights.take(n);
    x = recur(cell, x, pass);
  }
  const Convolution head = weights.mix(n, config.get("out_channels").whole(1), 1, true);
  return layers == 0 ? x : convolve(head, x, pass);
}

inline Signal convnet(const Json& config, Weights& weights, Signal x, Pass& pass) {
  const Index n = config.get("channels").whole();
  const bool has_norm = config.get("batchnorm").flag();
  for (const Json& dilation : config.get("dilations").items) {
    x = convolve(
        weights.conv(x.channels, n, 2, dilation.whole(), config.get("groups").whole(1), !has_norm),
        x, pass);
    if (has_norm) {
      x = normalize(
          {weights.take(n), weights.take(n), weights.take(n), weights.take(n), weights.take(1)[0]},
          x);
    }
    x = activate(config.get("activation"), x);
  }
  return convolve(weights.mix(n, config.get("out_channels").whole(1), 1, true), x, pass);
}

inline Signal linear(const Json& config, Weights& weights, const Signal& x, Pass& pass) {
  const Index taps = config.get("receptive_field").whole();
  const Doubles w = weights.take(taps);
  const double bias = config.get("bias").flag() ? weights.take(1)[0] : 0;
  const Index step = pass.rate_multiple;
  pass.facts.look_back += (taps - 1) * step;
  return tabulate(x.frames, config.get("out_channels").whole(1), [&](Index t, Index c) {
    if (c >= x.channels) return 0.0;
    double sum = bias;
    for (Index k = 0; k < taps && k * step <= t; ++k) sum += w[k] * x.at(t - k * step, c);
    return sum;
  });
}

inline Signal play(const Json& file, const Signal& x, Pass& pass) {
  const std::string& name = file.get("architecture").text;
  const Json& config = file.get("config");
  if (name == "SlimmableContainer") {
    const std::vector<Json>& models = config.get("submodels").items;
    const Json* chosen = models.data();
    while (chosen != &models.back() && pass.size >= chosen->get("max_value").number) ++chosen;
    return play(chosen->get("model"), x, pass);
  }
  Weights weights(file, pass);
  Signal y = name == "WaveNet"   ? wavenet(config, weights, x, pass)
             : name == "LSTM"    ? lstm(config, weights, x, pass)
             : name == "ConvNet" ? convnet(config, weights, x, pass)
                                 : linear(config, weights, x, pass);
  if (!weights.is_used_up()) throw std::runtime_error("the reference has weights left over");
  return y;
}

}  // namespace reference::nam
