// A recurrent layer as a step of a network, whose state is one of the network's values.
#pragma once

#include "ops/fault.h"
#include "ops/recurrent_layer.h"

namespace turnpike::detail {

// Operands: x, y, the state of a RecurrentLayer, and int64 lengths or null. The count is that of
// the steps, which is desc.max_steps.
class SequenceLayer final : public Layer {
 public:
  SequenceLayer(Planner& planner, const RecurrentDesc& desc, const RecurrentWeights& weights,
                const RecurrentStateDesc& state)
      : stack_(planner, desc, {&weights, 1}, &state), layer_(stack_, state) {}

  // For h of so many values: where c starts in the state, and the most that the state takes.
  static constexpr Index c_offset(Index values) { return round_up(values, kMaxLanes); }
  static constexpr Index state_size(Index values) { return c_offset(values) + values + 1; }

  [[nodiscard]] std::string name() const override {
    return layer_.name() + ", " + std::to_string(layer_.desc().max_steps) + " steps of " +
           std::to_string(layer_.desc().batch);
  }
  [[nodiscard]] Needs needs() const override {
    return {0, layer_.needs().scratch + layer_.desc().batch};
  }
  void run(const Call& call) const noexcept override {
    const auto* given = call.input<Index>(3);
    auto* lengths = reinterpret_cast<std::int32_t*>(call.scratch + layer_.needs().scratch);
    for (Index i = 0; given != nullptr && i < layer_.desc().batch; ++i) {
      if (given[i] < 0 || given[i] > call.count)
        return Fault{this, "length", given[i], 0, call.count}.report(call);
      lengths[i] = static_cast<std::int32_t>(given[i]);
    }
    const void* const operands[] = {call.operands[0], call.operands[1],
                                    given != nullptr ? lengths : nullptr};
    layer_.run({operands, call.count, call.output(2), call.scratch});
  }

 private:
  RecurrentStack stack_;
  RecurrentLayer layer_;
};

}  // namespace turnpike::detail
