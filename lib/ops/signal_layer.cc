#include "ops/signal_layer.h"

#include "contract/isa.h"

namespace turnpike::detail {
namespace {

using Ending = SignalShape::Ending;
using Tile = SignalShape::Tile;

Ending ending_of(const SignalShape& shape) {
  const std::vector<Step>& steps = shape.program.steps;
  if (shape.taps.empty()) return Ending::program;
  if (steps.size() == 2) return Ending::sums;
  const bool adds = steps.size() == 4 && steps[2].op == Opcode::add && shape.pitches.size() == 2 &&
                    steps[0].op == Opcode::load && steps[1].op == Opcode::load;
  return adds ? Ending::sums_plus_signal : Ending::program;
}

// The cheapest tile of at most `frames`, and the longest of those that cost the same.
Tile tile_for(const Planner& planner, const SignalShape& shape, Index frames) {
  using Costs = Tuning::Signals;
  const VectorUnit unit = planner.unit();
  const bool has_fma = facts_of(planner.isa()).has_fma;
  const bool is_roomy = unit.registers > 16;
  Tile best = {};
  double least = 0;
  for (int vectors = unit.lanes == SignalShape::kGranule ? 1 : 2;
       vectors <= Costs::kMostTileVectors && vectors * unit.lanes <= frames; vectors *= 2) {
    // Without a product, a tile is only the vectors whose programs can take turns.
    const int most = shape.taps.empty() ? std::max(1, Tuning::kMostInterleaved / vectors)
                                        : Costs::tile_outputs(unit.registers, has_fma, vectors);
    const Index panels = ceil_div(shape.outputs, most);
    const auto cost_of = [&](Index count, Index outputs) {
      return static_cast<double>(count) * Costs::step_cost(static_cast<double>(outputs), vectors);
    };
    const Index larger = shape.outputs % panels;
    const Index outputs = shape.outputs / panels;
    const double cost =
        (cost_of(larger, outputs + 1) + cost_of(panels - larger, outputs)) / vectors;
    const bool must_gain = !is_roomy && vectors * unit.lanes > SignalShape::kGranule;
    if (best.panels != 0 && cost > least * (must_gain ? Costs::kMostCostOfLongTile : 1)) continue;
    best = {panels, vectors};
    least = cost;
  }
  return best;
}

}  // namespace

SignalLayer::SignalLayer(Planner& planner, SignalKernels& kernels, std::string name,
                         SignalShape shape, std::span<const float> weights)
    : weights_(std::ssize(weights) + kMaxLanes), name_(std::move(name)) {
  std::ranges::copy(weights, weights_.data());
  shape.ending = ending_of(shape);
  shape.wide = tile_for(planner, shape, SignalShape::kBlock);
  shape.narrow = tile_for(planner, shape, SignalShape::kGranule);
  Kernel<SignalShape>& shared = kernels[shape];
  if (!shared) shared = planner.kernel(shape);
  kernel_ = shared;
}

}  // namespace turnpike::detail
