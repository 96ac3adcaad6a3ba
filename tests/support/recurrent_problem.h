// A recurrent layer with seeded weights.
#pragma once

#include <turnpike/recurrent.h>

#include <cmath>
#include <list>

#include "support/choices.h"
#include "support/random.h"
#include "support/targets.h"

namespace test {

class RecurrentProblem {
 public:
  struct Tensors {
    tp::WeightFormat format = tp::WeightFormat::pytorch;
    bool bias = true;
    bool peepholes = false;
  };

  RecurrentProblem(const tp::RecurrentDesc& layer, Random& random, Tensors tensors)
      : desc(layer),
        directions(desc.direction == tp::Direction::bidirectional ? 2 : 1),
        h_size(desc.projection_size != 0 ? desc.projection_size : desc.hidden_size) {
    const std::int64_t rows = (desc.cell == tp::Cell::lstm  ? 4
                               : desc.cell == tp::Cell::gru ? 3
                                                            : 1) *
                              desc.hidden_size;
    // Weights of this size neither saturate the gates nor amplify rounding errors.
    const auto add = [&](std::int64_t count, std::int64_t depth) -> std::span<const float> {
      return storage_.emplace_back(storable(
          random.values(count, 1 / std::sqrt(static_cast<double>(depth + 1))), desc.storage));
    };
    const bool one_bias = tensors.format == tp::WeightFormat::keras &&
                          (desc.cell != tp::Cell::gru || desc.gru_reset == tp::GruReset::before);
    for (std::int64_t i = 0; i < desc.layers * directions; ++i) {
      const std::int64_t inputs = i < directions ? desc.input_size : directions * h_size;
      tp::RecurrentWeights& w = weights.emplace_back();
      w.format = tensors.format;
      w.input = add(rows * inputs, inputs);
      w.recurrent = add(rows * h_size, h_size);
      w.projection = add(desc.projection_size * desc.hidden_size, desc.hidden_size);
      if (tensors.peepholes) w.peepholes = add(3 * desc.hidden_size, 8);
      if (tensors.bias && tensors.format != tp::WeightFormat::pytorch)
        w.bias = add(one_bias ? rows : 2 * rows, 3);
      if (tensors.bias && tensors.format == tp::WeightFormat::pytorch) {
        w.input_bias = add(rows, 3);
        w.recurrent_bias = add(rows, 3);
      }
    }
  }
  RecurrentProblem(const RecurrentProblem&) = delete;
  RecurrentProblem& operator=(const RecurrentProblem&) = delete;

  [[nodiscard]] tp::Result<tp::Recurrent> create(const tp::Options& options = {}) const {
    return tp::Recurrent::create(desc, weights, options);
  }
  [[nodiscard]] std::int64_t output_size() const { return directions * h_size; }

  tp::RecurrentDesc desc;
  std::int64_t directions;
  std::int64_t h_size;
  std::vector<tp::RecurrentWeights> weights;

 private:
  std::list<std::vector<float>> storage_;
};

}  // namespace test
