// The gate arithmetic of LSTM and GRU on their own. The count of a call is the batch.
#pragma once

#include "ops/map_layer.h"
#include "ops/trace.h"
#include "turnpike/cells.h"

namespace turnpike::detail {

// Operands: h, c, the sums, and the previous c. A first step has none, and its operand is null.
class LstmCellLayer final : public Layer {
 public:
  LstmCellLayer(Planner& planner, const LstmCellDesc& desc, const LstmCellWeights& weights);

  [[nodiscard]] Index hidden() const { return step_->shape().size; }
  [[nodiscard]] std::string name() const override {
    return "lstm cell " + std::to_string(hidden());
  }
  void run(const Call& call) const noexcept override {
    const float* sums = call.input(2);
    const bool is_first = call.input(3) == nullptr;
    const void* const operands[tracing::LstmCellRecipe::kOperands] = {
        call.output(0),   sums + gates_[0], sums + gates_[1],
        sums + gates_[2], sums + gates_[3], call.input(is_first ? 1 : 3),
        call.output(1),   peepholes_.data()};
    (is_first ? first_step_ : step_)->run({operands, call.count});
  }

 private:
  std::array<Index, 4> gates_ = {};  // where i, f, g and o start in a row of the sums
  std::vector<float> peepholes_;
  std::optional<MapLayer> step_;
  std::optional<MapLayer> first_step_;
};

// Each part of a GRU cell is a layer. Operands: the output, the sums, and the previous h, which the
// first update does not read.
struct GruCellLayers {
  GruCellLayers(Planner& planner, const GruCellDesc& desc);

  [[nodiscard]] std::string name() const { return update.name(); }

  MapLayer reset;
  MapLayer update;
  MapLayer first_update;
};

}  // namespace turnpike::detail
