#include "turnpike/cells.h"

#include "ops/activations.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct CellData : PlanData {
  Index hidden = 0;
  Kernel<MapShape> step;
  Kernel<MapShape> first_step;
  Kernel<MapShape> reset;
  std::vector<float> peepholes;
};

const CellData& cell_data(const PlanData& data) { return static_cast<const CellData&>(data); }

// `previous` is empty in a first step.
Status run_lstm(const CellData& plan, bool first, std::span<const float> sums,
                std::span<const float> previous, std::span<float> c, std::span<float> h) {
  const Index n = plan.hidden;
  const Index batch = items_in(h, n);
  const MapShape::Args args = {
      n,
      {h.data(), sums.data(), first ? c.data() : previous.data(), c.data(), plan.peepholes.data()},
      nullptr,
      batch};
  return run_checked(flushed([&] {
                       if (batch > 0) (first ? plan.first_step : plan.step)(args);
                     }),
                     buffer("h", h, batch, n), buffer("c", c, batch, n, 1),
                     buffer("sums", sums, batch, 4 * n),
                     buffer("previous_c", previous, first ? 0 : batch, n, 1));
}

Status run_gru(const Kernel<MapShape>& kernel, std::span<const float> sums,
               std::span<const float> previous, const char* out_name, std::span<float> out) {
  const Index n = kernel.shape.size;
  const Index batch = items_in(out, n);
  return run_checked(
      flushed([&] {
        if (batch > 0) kernel({n, {out.data(), sums.data(), previous.data()}, nullptr, batch});
      }),
      buffer(out_name, out, batch, n, 1), buffer("sums", sums, batch, 3 * n),
      buffer("previous_h", previous, kernel.shape.formula == Formula::gru_first ? 0 : batch, n, 1));
}

}  // namespace

Result<LstmCell> LstmCell::create(const LstmCellDesc& desc, const LstmCellWeights& weights,
                                  const Options& options) noexcept {
  return make_plan<LstmCell, CellData>(options, [&](Planner& planner, CellData& plan) {
    // Where i, f, g and o stand in each GateOrder.
    constexpr std::array<int, 4> kPositions[] = {{1, 2, 0, 3}, {0, 1, 2, 3}, {0, 2, 3, 1}};
    check_dimension("hidden_size", desc.hidden_size);
    check_enum("gate_order", desc.gate_order, GateOrder::iofg);
    check_tensor("peepholes", weights.peepholes, {3, desc.hidden_size}, Presence::optional);
    plan.hidden = desc.hidden_size;
    plan.peepholes.assign(weights.peepholes.begin(), weights.peepholes.end());
    MapShape shape = {Formula::lstm_cell, plan.hidden, false,
                      resolve("activations", desc.activations, 3),
                      kPositions[static_cast<int>(desc.gate_order)]};
    shape.cell.peepholes = !plan.peepholes.empty();
    plan.step = planner.kernel(shape);
    shape.cell.first_step = true;
    plan.first_step = planner.kernel(shape);
    return "lstm cell " + std::to_string(plan.hidden);
  });
}

Status LstmCell::run(std::span<const float> sums, std::span<const float> previous_c,
                     std::span<float> c, std::span<float> h) const noexcept {
  return run_lstm(cell_data(*data_), false, sums, previous_c, c, h);
}

Status LstmCell::run_first(std::span<const float> sums, std::span<float> c,
                           std::span<float> h) const noexcept {
  return run_lstm(cell_data(*data_), true, sums, {}, c, h);
}

Result<GruCell> GruCell::create(const GruCellDesc& desc, const Options& options) noexcept {
  return make_plan<GruCell, CellData>(options, [&](Planner& planner, CellData& plan) {
    check_dimension("hidden_size", desc.hidden_size);
    plan.hidden = desc.hidden_size;
    const CellOptions cell = resolve("activations", desc.activations, 2);
    plan.reset = planner.kernel(MapShape{Formula::gru_reset, plan.hidden, false, cell});
    plan.step = planner.kernel(MapShape{Formula::gru_update, plan.hidden, false, cell});
    plan.first_step = planner.kernel(MapShape{Formula::gru_first, plan.hidden, false, cell});
    return "gru cell " + std::to_string(plan.hidden);
  });
}

Status GruCell::run_reset(std::span<const float> sums, std::span<const float> previous_h,
                          std::span<float> out) const noexcept {
  return run_gru(cell_data(*data_).reset, sums, previous_h, "out", out);
}

Status GruCell::run(std::span<const float> sums, std::span<const float> previous_h,
                    std::span<float> h) const noexcept {
  return run_gru(cell_data(*data_).step, sums, previous_h, "h", h);
}

Status GruCell::run_first(std::span<const float> sums, std::span<float> h) const noexcept {
  return run_gru(cell_data(*data_).first_step, sums, {}, "h", h);
}

}  // namespace turnpike
