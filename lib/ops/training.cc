#include "turnpike/training.h"

#include "ops/training_layers.h"

namespace turnpike {

using namespace detail;

Result<Sgd> Sgd::create(const SgdDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Sgd, SgdLayer>(options, desc);
}

Status Sgd::run(float learning_rate, std::span<const float> gradient,
                std::span<float> parameters) const noexcept {
  const auto& layer = layer_of<SgdLayer>(*data_);
  const Index rows = items_in(parameters, layer.width());
  const auto work = [&] {
    const void* const operands[] = {parameters.data(), gradient.data(), &learning_rate, nullptr};
    run_layer(layer, {operands, rows});
  };
  return run_checked(work, buffer("parameters", parameters, rows, layer.width()),
                     buffer("gradient", gradient, rows, layer.width()));
}

Status Sgd::run(float learning_rate, std::span<const float> gradient,
                std::span<const std::int64_t> rows, std::span<float> parameters) const noexcept {
  const auto& layer = layer_of<SgdLayer>(*data_);
  const Index width = layer.width();
  const Index height = items_in(parameters, width);
  const Index count = std::ssize(rows);
  const auto work = [&]() -> Status {
    if (width == 0) return {};
    if (!all_below(rows, height)) return explain_range("rows", rows, height);
    const void* const operands[] = {parameters.data(), gradient.data(), &learning_rate,
                                    rows.data()};
    run_layer(layer, {operands, count});
    return {};
  };
  return run_checked(work, buffer("parameters", parameters, height, width),
                     buffer("gradient", gradient, count, width), buffer("rows", rows, count, 1));
}

Result<Adam> Adam::create(const AdamDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Adam, AdamLayer>(options, desc);
}

Status Adam::run(float learning_rate, std::int64_t step, std::span<const float> gradient,
                 std::span<float> parameters, const AdamMoments& moments) const noexcept {
  const auto& layer = layer_of<AdamLayer>(*data_);
  const AdamDesc& desc = layer.desc();
  if (step < 1)
    return error(ErrorCode::invalid_argument, {"step: got ", step, ", expected at least 1"});
  const auto work = [&] {
    const void* const operands[] = {gradient.data(),
                                    parameters.data(),
                                    moments.first.data(),
                                    moments.second.data(),
                                    moments.max_second.data(),
                                    &learning_rate,
                                    &step};
    run_layer(layer, {operands, 1});
  };
  return run_checked(
      work, buffer("gradient", gradient, 1, desc.size),
      buffer("parameters", parameters, 1, desc.size),
      buffer("moments.first", moments.first, 1, desc.size),
      buffer("moments.second", moments.second, 1, desc.size),
      buffer("moments.max_second", moments.max_second, 1, desc.amsgrad ? desc.size : 0));
}

}  // namespace turnpike
