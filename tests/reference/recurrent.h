// Recurrent layers, one item and one unit at a time.
#pragma once

#include <turnpike/recurrent.h>

#include <string_view>

#include "reference/math.h"

namespace reference {

// One direction of one layer.
class RecurrentPass {
 public:
  RecurrentPass(const tp::RecurrentDesc& desc, const tp::RecurrentWeights& weights,
                bool second_direction)
      : desc_(desc),
        w_(weights),
        f_(second_direction ? desc.reverse_activations.value_or(desc.activations)
                            : desc.activations),
        n_(desc.hidden_size) {
    const bool onnx = w_.format == tp::WeightFormat::onnx;
    if (desc.cell == tp::Cell::lstm) order_ = onnx ? "iofg" : "ifgo";
    if (desc.cell == tp::Cell::gru) order_ = w_.format == tp::WeightFormat::pytorch ? "rzn" : "zrn";
    reset_after_ =
        desc.gru_reset == tp::GruReset::by_format ? !onnx : desc.gru_reset == tp::GruReset::after;
  }

  // Returns the step's output, and updates h and c.
  Doubles step(const Doubles& x, std::span<double> h, std::span<double> c) const {
    const Doubles old(h.begin(), h.end());
    Doubles out(n_);
    if (desc_.cell == tp::Cell::lstm) out = lstm(x, old, c);
    if (desc_.cell == tp::Cell::gru) out = gru(x, old);
    for (Index j = 0; desc_.cell == tp::Cell::rnn && j < n_; ++j)
      out[j] = gate(f_.candidate, sum('n', j, x, old));
    for (std::size_t j = 0; j < h.size(); ++j) h[j] = zoneout(desc_.zoneout_hidden, old[j], out[j]);
    return out;
  }

 private:
  static double zoneout(double rate, double old, double fresh) {
    return rate == 0 ? fresh : rate * old + (1 - rate) * fresh;
  }

  [[nodiscard]] double gate(const tp::Activation& f, double s) const {
    const double bound = desc_.clip.value_or(INFINITY);
    return activate(f, std::clamp(s, -bound, bound));
  }

  // W x + b_w (side 0) or R h + b_r (side 1).
  [[nodiscard]] double part(int side, char name, Index j, const Doubles& v) const {
    const Index rows = std::ssize(order_) * n_;
    const Index row = static_cast<Index>(order_.find(name)) * n_ + j;
    const auto matrix = side == 0 ? w_.input : w_.recurrent;
    const auto bias = side == 0 ? w_.input_bias : w_.recurrent_bias;
    double s = bias.empty() ? 0 : bias[row];
    if (side * rows < std::ssize(w_.bias)) s += w_.bias[side * rows + row];
    for (Index k = 0; k < std::ssize(v); ++k) {
      s += v[k] * stored(matrix[w_.format == tp::WeightFormat::keras ? k * rows + row
                                                                     : row * std::ssize(v) + k],
                         desc_.storage);
    }
    return s;
  }

  [[nodiscard]] double sum(char name, Index j, const Doubles& x, const Doubles& h) const {
    return part(0, name, j, x) + part(1, name, j, h);
  }

  [[nodiscard]] Doubles lstm(const Doubles& x, const Doubles& h, std::span<double> c) const {
    Doubles out(n_);
    for (Index j = 0; j < n_; ++j) {
      const auto peep = [&](Index position, double cell) {
        return w_.peepholes.empty() ? 0 : w_.peepholes[position * n_ + j] * cell;
      };
      const double i = gate(f_.gate, sum('i', j, x, h) + peep(0, c[j]));
      const double f =
          desc_.coupled_gates ? 1 - i : gate(f_.gate, sum('f', j, x, h) + peep(2, c[j]));
      const double cell = f * c[j] + i * gate(f_.candidate, sum('g', j, x, h));
      out[j] = gate(f_.gate, sum('o', j, x, h) + peep(1, cell)) * activate(f_.output, cell);
      c[j] = zoneout(desc_.zoneout_cell, c[j], cell);
    }
    if (desc_.projection_size == 0) return out;
    Doubles projected(desc_.projection_size);
    for (Index i = 0; i < desc_.projection_size * n_; ++i)
      projected[i / n_] += stored(w_.projection[i], desc_.storage) * out[i % n_];
    return projected;
  }

  [[nodiscard]] Doubles gru(const Doubles& x, const Doubles& h) const {
    Doubles r(n_);
    Doubles reset_h(n_);
    Doubles out(n_);
    for (Index j = 0; j < n_; ++j) {
      r[j] = gate(f_.gate, sum('r', j, x, h));
      reset_h[j] = r[j] * h[j];
    }
    for (Index j = 0; j < n_; ++j) {
      const double z = gate(f_.gate, sum('z', j, x, h));
      const double s =
          reset_after_ ? part(0, 'n', j, x) + r[j] * part(1, 'n', j, h) : sum('n', j, x, reset_h);
      out[j] = z * h[j] + (1 - z) * gate(f_.candidate, s);
    }
    return out;
  }

  const tp::RecurrentDesc& desc_;
  tp::RecurrentWeights w_;
  tp::CellActivations f_;
  Index n_;
  std::string_view order_ = "n";
  bool reset_after_;
};

struct RecurrentResult {
  Doubles y;
  Doubles h;  // [layers * directions, batch, size]
  Doubles c;
};

// Takes an entry of weights per layer and direction. `result` comes in with the initial h and c.
inline RecurrentResult recurrent(const tp::RecurrentDesc& desc,
                                 std::span<const tp::RecurrentWeights> weights, Index steps,
                                 Index batch, std::span<const float> x,
                                 std::span<const std::int32_t> lengths, RecurrentResult result) {
  const Index directions = desc.direction == tp::Direction::bidirectional ? 2 : 1;
  const Index size = desc.projection_size != 0 ? desc.projection_size : desc.hidden_size;
  const Index c_size = desc.cell == tp::Cell::lstm ? desc.hidden_size : 0;
  result.y.assign(steps * batch * directions * size, 0);
  for (Index item = 0; item < batch; ++item) {
    const auto position = [&](Index t) {
      return desc.layout == tp::SequenceLayout::batch_major ? item * steps + t : t * batch + item;
    };
    const Index length = lengths.empty() ? steps : lengths[item];
    std::vector<Doubles> sequence;
    for (Index t = 0; t < length; ++t) {
      const auto row = x.subspan(position(t) * desc.input_size, desc.input_size);
      sequence.emplace_back(row.begin(), row.end());
    }
    for (Index layer = 0; layer < desc.layers; ++layer) {
      std::vector<Doubles> next(length);
      for (Index d = 0; d < directions; ++d) {
        const RecurrentPass pass(desc, weights[layer * directions + d], d == 1);
        const Index row = (layer * directions + d) * batch + item;
        for (Index i = 0; i < length; ++i) {
          const Index t = d == 1 || desc.direction == tp::Direction::reverse ? length - 1 - i : i;
          const Doubles out = pass.step(sequence[t], std::span(result.h).subspan(row * size, size),
                                        std::span(result.c).subspan(row * c_size, c_size));
          next[t].insert(next[t].end(), out.begin(), out.end());
        }
      }
      sequence = next;
    }
    for (Index i = 0; i < length * directions; ++i) {
      const Index t = i / directions;
      const Index d = i % directions;
      const Index row = desc.layout == tp::SequenceLayout::time_major_split
                            ? i * batch + item
                            : position(t) * directions + d;
      std::copy_n(&sequence[t][d * size], size, &result.y[row * size]);
    }
  }
  return result;
}

}  // namespace reference
