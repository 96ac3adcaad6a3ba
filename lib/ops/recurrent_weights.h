// Reads one direction's weights in the layout of the framework that saved them.
#pragma once

#include <string>

#include "ops/packing.h"
#include "turnpike/recurrent.h"

namespace turnpike::detail {

// Gates are numbered in packed order: i, f, g, o for an LSTM, and r, z, n for a GRU.
class WeightReader {
 public:
  // Checks the sizes. The entry holds `parts` directions, of which this reads `part`. `label`
  // starts each error message.
  WeightReader(const RecurrentDesc& desc, const RecurrentWeights& entry, Index input_size,
               Index parts, Index part, std::string label);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Index input_size() const { return input_size_; }
  [[nodiscard]] int gates() const { return gates_; }
  [[nodiscard]] bool resets_after() const { return resets_after_; }
  [[nodiscard]] bool has_peepholes() const { return !weights_.peepholes.empty(); }

  // Each gives padding or 0 for a unit past the last.
  [[nodiscard]] Column input(int gate, Index unit) const {
    return column(weights_.input, input_size_, gate, unit);
  }
  [[nodiscard]] Column recurrent(int gate, Index unit) const {
    return column(weights_.recurrent, h_size_, gate, unit);
  }
  [[nodiscard]] Column projection(Index unit) const;
  // The sum of both biases, except for the part that a GRU multiplies by r.
  [[nodiscard]] float early_bias(int gate, Index unit) const;
  [[nodiscard]] float late_bias(int gate, Index unit) const;
  [[nodiscard]] float peephole(int j, Index unit) const;  // j = 0, 1, 2 for i, f, o

 private:
  [[nodiscard]] Index position(int gate, Index unit) const;
  [[nodiscard]] Column column(std::span<const float> matrix, Index depth, int gate,
                              Index unit) const;
  [[nodiscard]] float bias_value(std::span<const float> bias, int gate, Index unit) const;
  [[nodiscard]] bool is_late(int gate) const { return resets_after_ && gate == 2; }

  std::string label_;
  RecurrentWeights weights_;
  Index input_size_;
  Index hidden_;
  Index h_size_;
  int gates_;
  bool resets_after_;
};

}  // namespace turnpike::detail
