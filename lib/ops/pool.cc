// The public plans: a pooling layer, and the checks on its buffers.
#include "ops/pool_layer.h"

namespace turnpike {
namespace {

using namespace detail;
using std::span;

// `index_bytes` is 0 for a call without indices. A const Code means the backward pass.
template <typename Code>
Status run_pool(const PlanData& plan, span<const float> source, span<float> target,
                span<Code> indices, std::size_t index_bytes = sizeof(Code)) {
  constexpr bool kBackward = std::is_const_v<Code>;
  const auto& layer = layer_of<PoolLayer>(plan);
  const PoolShape& shape = layer.shape();
  if (index_bytes != shape.index_bytes) {
    const auto type = [](std::size_t n) {
      return n == 0 ? "none" : n == 1 ? "uint8_t" : n == 4 ? "int32_t" : "int64_t";
    };
    return error(ErrorCode::invalid_argument,
                 {"indices: got ", type(index_bytes), ", expected ", type(shape.index_bytes)});
  }
  const auto inputs = static_cast<Index>(shape.input_values);
  const auto outputs = static_cast<Index>(shape.output_values);
  const Index batch = items_in(source, kBackward ? outputs : inputs);
  return check_and_run(layer, batch,
                       buffer(kBackward ? "dy" : "x", source, batch, kBackward ? outputs : inputs),
                       buffer(kBackward ? "dx" : "y", target, batch, kBackward ? inputs : outputs),
                       buffer("indices", indices, index_bytes == 0 ? 0 : batch, outputs));
}

}  // namespace

Result<Pool> Pool::create(const PoolDesc& desc, const Options& options) noexcept {
  return plan_of_layer<Pool, PoolLayer>(options, desc, false);
}
PoolShape Pool::shape() const noexcept { return layer_of<PoolLayer>(*data_).shape(); }

Status Pool::run(span<const float> x, span<float> y) const noexcept {
  return run_pool(*data_, x, y, span<std::uint8_t>(), 0);
}
Status Pool::run(span<const float> x, span<float> y, span<std::uint8_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}
Status Pool::run(span<const float> x, span<float> y, span<std::int32_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}
Status Pool::run(span<const float> x, span<float> y, span<std::int64_t> indices) const noexcept {
  return run_pool(*data_, x, y, indices);
}

Result<PoolBackward> PoolBackward::create(const PoolDesc& desc, const Options& options) noexcept {
  return plan_of_layer<PoolBackward, PoolLayer>(options, desc, true);
}
PoolShape PoolBackward::shape() const noexcept { return layer_of<PoolLayer>(*data_).shape(); }

Status PoolBackward::run(span<const float> dy, span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, span<const std::uint8_t>(), 0);
}
Status PoolBackward::run(span<const float> dy, span<const std::uint8_t> indices,
                         span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}
Status PoolBackward::run(span<const float> dy, span<const std::int32_t> indices,
                         span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}
Status PoolBackward::run(span<const float> dy, span<const std::int64_t> indices,
                         span<float> dx) const noexcept {
  return run_pool(*data_, dy, dx, indices);
}

}  // namespace turnpike
