#include "turnpike/cells.h"

#include "ops/cell_layers.h"

namespace turnpike {
namespace {

using namespace detail;

// `previous` is null in a first step.
Status run_lstm(const PlanData& plan, bool first, std::span<const float> sums,
                std::span<const float> previous, std::span<float> c, std::span<float> h) {
  const auto& layer = layer_of<LstmCellLayer>(plan);
  const Index n = layer.hidden();
  const Index batch = items_in(h, n);
  return check_and_run(layer, batch, buffer("h", h, batch, n), buffer("c", c, batch, n, 1),
                       buffer("sums", sums, batch, 4 * n),
                       buffer("previous_c", previous, first ? 0 : batch, n, 1));
}

Status run_gru(const MapLayer& layer, bool first, std::span<const float> sums,
               std::span<const float> previous, const char* out_name, std::span<float> out) {
  const Index n = layer.shape().size;
  const Index batch = items_in(out, n);
  return check_and_run(layer, batch, buffer(out_name, out, batch, n, 1),
                       buffer("sums", sums, batch, 3 * n),
                       buffer("previous_h", previous, first ? 0 : batch, n, 1));
}

}  // namespace

Result<LstmCell> LstmCell::create(const LstmCellDesc& desc, const LstmCellWeights& weights,
                                  const Options& options) noexcept {
  return plan_of_layer<LstmCell, LstmCellLayer>(options, desc, weights);
}

Status LstmCell::run(std::span<const float> sums, std::span<const float> previous_c,
                     std::span<float> c, std::span<float> h) const noexcept {
  return run_lstm(*data_, false, sums, previous_c, c, h);
}

Status LstmCell::run_first(std::span<const float> sums, std::span<float> c,
                           std::span<float> h) const noexcept {
  return run_lstm(*data_, true, sums, {}, c, h);
}

Result<GruCell> GruCell::create(const GruCellDesc& desc, const Options& options) noexcept {
  return plan_of_layer<GruCell, GruCellLayers>(options, desc);
}

Status GruCell::run_reset(std::span<const float> sums, std::span<const float> previous_h,
                          std::span<float> out) const noexcept {
  return run_gru(layer_of<GruCellLayers>(*data_).reset, false, sums, previous_h, "out", out);
}

Status GruCell::run(std::span<const float> sums, std::span<const float> previous_h,
                    std::span<float> h) const noexcept {
  return run_gru(layer_of<GruCellLayers>(*data_).update, false, sums, previous_h, "h", h);
}

Status GruCell::run_first(std::span<const float> sums, std::span<float> h) const noexcept {
  return run_gru(layer_of<GruCellLayers>(*data_).first_update, true, sums, {}, "h", h);
}

}  // namespace turnpike
