#include "turnpike/rows.h"

#include "ops/normalize_layers.h"
#include "ops/reduction_layers.h"
#include "ops/scale_layers.h"

namespace turnpike {

using namespace detail;

namespace {

template <typename T>
TURNPIKE_INLINE Status run_reduction(const ReductionLayer& layer, std::span<const float> x,
                                     std::span<T> out) {
  if (layer.gives_positions() != std::is_integral_v<T>) [[unlikely]] {
    return error(ErrorCode::invalid_argument,
                 {std::is_integral_v<T>
                      ? "out: got int64_t, expected float: only argmax and argmin give positions"
                      : "out: got float, expected int64_t: argmax and argmin need run_positions"});
  }
  const Index outer = items_in(out, layer.inner_size());
  return check_and_run(layer, outer, buffer("x", x, outer, layer.item_values()),
                       buffer("out", out, outer, layer.inner_size()));
}

}  // namespace

Result<Reduction> Reduction::create(const ReductionDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Reduction, ReductionLayer>(options, desc);
}

Status Reduction::run(std::span<const float> x, std::span<float> out) const noexcept {
  return run_reduction(layer_of<ReductionLayer>(*data_), x, out);
}

Status Reduction::run_positions(std::span<const float> x,
                                std::span<std::int64_t> out) const noexcept {
  return run_reduction(layer_of<ReductionLayer>(*data_), x, out);
}

Result<StridedScale> StridedScale::create(const StridedScaleDesc& desc,
                                          const Options& options) noexcept {
  return plan_of_layer<StridedScale, StridedScaleLayer>(options, desc);
}

Status StridedScale::run(float a, std::span<const float> x, std::span<float> out) const noexcept {
  const auto& layer = layer_of<StridedScaleLayer>(*data_);
  const Index size = layer.size();
  const Index rows = items_in(x, size);
  const auto work = [&] {
    const void* const operands[] = {x.data(), out.data(), &a};
    run_layer(layer, {operands, rows});
  };
  return run_checked(work, buffer("x", x, rows, size, 1), buffer("out", out, rows, size, 1));
}

Result<Softmax> Softmax::create(const SoftmaxDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Softmax, SoftmaxLayer>(options, desc);
}

Status Softmax::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& layer = layer_of<SoftmaxLayer>(*data_);
  const Index values = layer.item_values();
  const Index outer = items_in(x, values);
  return check_and_run(layer, outer, buffer("x", x, outer, values, 1),
                       buffer("y", y, outer, values, 1));
}

Result<LayerNorm> LayerNorm::create(const LayerNormDesc& desc, const LayerNormWeights& weights,
                                    const Options& options) noexcept {
  return plan_of_layer<LayerNorm, LayerNormLayer>(options, desc, weights);
}

Status LayerNorm::run(std::span<const float> x, std::span<float> y, std::span<float> mean,
                      std::span<float> inverse_deviation) const noexcept {
  const auto& layer = layer_of<LayerNormLayer>(*data_);
  const Index size = layer.size();
  const Index rows = items_in(x, size);
  return check_and_run(layer, rows, buffer("x", x, rows, size, 1), buffer("y", y, rows, size, 1),
                       optional_buffer("mean", mean, 1, rows),
                       optional_buffer("inverse_deviation", inverse_deviation, 1, rows));
}

Result<ChannelScale> ChannelScale::create(const ChannelScaleDesc& desc,
                                          const Options& options) noexcept {
  return plan_of_layer<ChannelScale, ChannelScaleLayer>(options, desc);
}

Status ChannelScale::run(std::span<const float> x, std::span<const float> scales,
                         std::span<float> y) const noexcept {
  const auto& layer = layer_of<ChannelScaleLayer>(*data_);
  const Index batch = items_in(scales, layer.channels());
  return check_and_run(layer, batch, buffer("scales", scales, batch, layer.channels()),
                       buffer("x", x, batch, layer.item_values(), 1),
                       buffer("y", y, batch, layer.item_values(), 1));
}

Result<SequencePool> SequencePool::create(const SequencePoolDesc& desc,
                                          const Options& options) noexcept {
  return plan_of_layer<SequencePool, SequencePoolLayer>(options, desc);
}

Status SequencePool::run(std::span<const float> x, std::span<float> out) const noexcept {
  const auto& layer = layer_of<SequencePoolLayer>(*data_);
  const Index width = layer.width();
  const Index rows = items_in(x, width);
  const auto work = [&] {
    if (rows == 0) std::ranges::fill(out, 0.0f);
    const void* const operands[] = {x.data(), out.data()};
    run_layer(layer, {operands, rows});
  };
  return run_checked(work, buffer("x", x, rows, width), buffer("out", out, 1, width));
}

Result<EmbeddingPool> EmbeddingPool::create(const EmbeddingPoolDesc& desc,
                                            const Options& options) noexcept {
  return plan_of_layer<EmbeddingPool, EmbeddingPoolLayer>(options, desc);
}

Status EmbeddingPool::run(std::span<const float> table, std::span<const std::int64_t> indices,
                          std::span<float> out) const noexcept {
  const auto& layer = layer_of<EmbeddingPoolLayer>(*data_);
  const Index width = layer.width();
  const Index columns = layer.index_columns();
  const Index table_rows = items_in(table, width);
  const Index rows = items_in(indices, columns);
  const auto work = [&]() -> Status {
    if (!all_below(indices, table_rows)) return explain_range("indices", indices, table_rows);
    if (rows == 0) std::ranges::fill(out, 0.0f);
    const void* const operands[] = {table.data(), indices.data(), out.data()};
    run_layer(layer, {operands, rows});
    return {};
  };
  return run_checked(work, buffer("table", table, table_rows, width),
                     buffer("indices", indices, rows, columns), buffer("out", out, columns, width));
}

}  // namespace turnpike
