// The layers that amp models are made of. Each takes a whole signal, and starts without history.
#pragma once

#include "reference/audio_model.h"
#include "reference/math.h"

namespace reference {

struct Signal {
  Signal(Index frame_count, Index channel_count)
      : frames(frame_count), channels(channel_count), values(frames * channels) {}
  double& at(Index t, Index c) { return values[t * channels + c]; }
  [[nodiscard]] double at(Index t, Index c) const { return values[t * channels + c]; }

  Index frames;
  Index channels;
  Doubles values;
};

// A signal whose values are value(frame, channel).
template <typename Value>
Signal tabulate(Index frames, Index channels, const Value& value) {
  Signal y(frames, channels);
  for (Index t = 0; t < frames; ++t) {
    for (Index c = 0; c < channels; ++c) y.at(t, c) = value(t, c);
  }
  return y;
}

inline Signal operator+(Signal a, const Signal& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values.at(i);
  return a;
}

// One pass through a model, and what it finds out on the way.
struct Pass : Playback {
  Index silence = 0;  // the frames before the real ones
  ModelFacts facts = {};
  bool is_restless = false;  // a recurrent state still moved at the end of the silence
};

// All numbers in nested lists, in order, rounded as weights are.
inline Doubles flat(const Json& lists) {
  if (lists.kind == Json::Kind::number) return {static_cast<float>(lists.number)};
  Doubles all;
  for (const Json& item : lists.items) {
    for (const double value : flat(item)) all.push_back(value);
  }
  return all;
}

struct Convolution {
  Index outputs;
  Index taps = 1;
  Index dilation = 1;
  Index groups = 1;
  Doubles weights = {};  // [outputs, inputs / groups, taps]; tap 0 meets the oldest frame
  Doubles bias = {};     // or none
};

inline Signal convolve(const Convolution& conv, const Signal& x, Pass& pass) {
  const Index dilation = conv.dilation * pass.rate_multiple;
  const Index inputs = x.channels / conv.groups;
  pass.facts.look_back += (conv.taps - 1) * dilation;
  return tabulate(x.frames, conv.outputs, [&](Index t, Index o) {
    const Index first = o / (conv.outputs / conv.groups) * inputs;
    double sum = conv.bias.empty() ? 0 : conv.bias[o];
    for (Index k = 0; k < conv.taps; ++k) {
      const Index then = t - (conv.taps - 1 - k) * dilation;
      if (then < 0) continue;
      for (Index j = 0; j < inputs; ++j)
        sum += conv.weights[(o * inputs + j) * conv.taps + k] * x.at(then, first + j);
    }
    return sum;
  });
}

struct BatchNorm {
  Doubles mean;
  Doubles variance;
  Doubles gamma;
  Doubles beta;
  double epsilon;
};

inline Signal normalize(const BatchNorm& n, const Signal& x) {
  return tabulate(x.frames, x.channels, [&](Index t, Index c) {
    return n.gamma[c] * (x.at(t, c) - n.mean[c]) / std::sqrt(n.variance[c] + n.epsilon) + n.beta[c];
  });
}

struct Recurrence {
  // The blocks of rows: an LSTM's, or a GRU's in either order.
  enum Gates { ifgo, zrn, rzn } gates;
  Convolution input;   // of one tap
  Convolution hidden;  // the same
  Doubles h = {};      // the starting state, or none for zeros
  Doubles c = {};
};

inline Signal recur(const Recurrence& cell, const Signal& x, Pass& pass) {
  const Index n = cell.input.outputs / (cell.gates == Recurrence::ifgo ? 4 : 3);
  const Signal from_input = convolve(cell.input, x, pass);
  Signal y(x.frames, n);
  Signal h(1, n);
  if (!cell.h.empty()) h.values = cell.h;
  Doubles c = cell.c.empty() ? Doubles(n) : cell.c;
  pass.facts.is_recurrent = true;
  for (Index t = 0; t < x.frames; ++t) {
    const Signal s = convolve(cell.hidden, h, pass);
    for (Index j = 0; j < n; ++j) {
      const auto gate = [&](Index g) { return from_input.at(t, g * n + j) + s.at(0, g * n + j); };
      const double old_c = c[j];
      if (cell.gates == Recurrence::ifgo) {
        c[j] = sigmoid(gate(1)) * c[j] + sigmoid(gate(0)) * std::tanh(gate(2));
        y.at(t, j) = sigmoid(gate(3)) * std::tanh(c[j]);
      } else {
        const double z = sigmoid(gate(cell.gates == Recurrence::zrn ? 0 : 1));
        const double r = sigmoid(gate(cell.gates == Recurrence::zrn ? 1 : 0));
        y.at(t, j) = z * h.at(0, j) +
                     (1 - z) * std::tanh(from_input.at(t, 2 * n + j) + r * s.at(0, 2 * n + j));
      }
      const double move = std::abs(y.at(t, j) - h.at(0, j)) + std::abs(c[j] - old_c);
      if (t == pass.silence - 1 && move > 1e-13) pass.is_restless = true;
      h.at(0, j) = y.at(t, j);
    }
  }
  return y;
}

}  // namespace reference
