#include "ops/reorder_layer.h"

namespace turnpike {

using namespace detail;

Result<Reorder> Reorder::create(const ReorderDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Reorder, ReorderLayer>(options, desc);
}

Status Reorder::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& layer = layer_of<ReorderLayer>(*data_);
  const Index batch = items_in(x, layer.input_values());
  return check_and_run(layer, batch, buffer("x", x, batch, layer.input_values()),
                       buffer("y", y, batch, layer.output_values()));
}

}  // namespace turnpike
