#include "ops/cell_layers.h"

#include "ops/activations.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

using tracing::GruCellRecipe;
using tracing::LstmCellRecipe;

MapLayer gru_part(Planner& planner, const GruCellDesc& desc, GruCellRecipe::Part part) {
  const Index n = desc.hidden_size;
  check_dimension("hidden_size", n);
  const GruCellRecipe recipe = {part, resolve("activations", desc.activations, 2)};
  const Strides previous_h = part == GruCellRecipe::first_update ? shared() : per_row(n);
  return {planner, "gru cell " + std::to_string(n),
          map_shape(trace(recipe), n, {per_row(n), per_row(3 * n, n), previous_h})};
}

}  // namespace

LstmCellLayer::LstmCellLayer(Planner& planner, const LstmCellDesc& desc,
                             const LstmCellWeights& weights) {
  // Where i, f, g and o stand in each GateOrder.
  constexpr std::array<int, 4> kPositions[] = {{1, 2, 0, 3}, {0, 1, 2, 3}, {0, 2, 3, 1}};
  const Index n = desc.hidden_size;
  check_dimension("hidden_size", n);
  check_enum("gate_order", desc.gate_order, GateOrder::iofg);
  check_tensor("peepholes", weights.peepholes, {3, n}, Presence::optional);
  LstmCellRecipe recipe = {resolve("activations", desc.activations, 3)};
  peepholes_.assign(weights.peepholes.begin(), weights.peepholes.end());
  recipe.cell.peepholes = !peepholes_.empty();

  MapShape shape = {trace(recipe), n};
  shape.strides.fill(per_row(n));
  for (int gate = 0; gate < 4; ++gate) {
    gates_[gate] = kPositions[static_cast<int>(desc.gate_order)][gate] * n;
    shape.strides[LstmCellRecipe::kFirstGate + gate] = per_row(4 * n);
  }
  shape.strides[LstmCellRecipe::kPeepholes] = shared(n);
  step_.emplace(planner, "step", shape);
  recipe.cell.first_step = true;
  shape.program = trace(recipe);
  first_step_.emplace(planner, "first step", shape);
}

GruCellLayers::GruCellLayers(Planner& planner, const GruCellDesc& desc)
    : reset(gru_part(planner, desc, GruCellRecipe::reset)),
      update(gru_part(planner, desc, GruCellRecipe::update)),
      first_update(gru_part(planner, desc, GruCellRecipe::first_update)) {}

}  // namespace turnpike::detail
