#include "ops/matmul_layer.h"
#include "runtime/scratch.h"

namespace turnpike {

using namespace detail;

Result<MatMul> MatMul::create(const MatMulDesc& desc, const Options& options) noexcept {
  return plan_of_layer<MatMul, MatMulLayer>(options, desc);
}

std::size_t MatMul::scratch_values() const noexcept {
  return static_cast<std::size_t>(
      scratch_to_provide(layer_of<MatMulLayer>(*data_).needs().scratch));
}

Status MatMul::run(std::span<const float> a, std::span<const float> b, std::span<float> y,
                   std::span<float> scratch) const noexcept {
  const auto& layer = layer_of<MatMulLayer>(*data_);
  const MatMulDesc& desc = layer.desc();
  const Index a_size = desc.m * desc.k;
  const Index b_size = desc.k * desc.n;
  const Index y_size = desc.m * desc.n;
  const Index batch =
      y_size == 0 ? std::max(items_in(a, a_size), items_in(b, b_size)) : items_in(y, y_size);
  const bool shares_a = std::ssize(a) == a_size;
  const bool shares_b = std::ssize(b) == b_size;
  const auto work = [&] {
    const Index strides[] = {shares_a ? 0 : a_size, shares_b ? 0 : b_size};
    const void* const operands[] = {y.data(), a.data(), b.data(), strides};
    run_layer(layer, {operands, batch, nullptr, aligned_scratch(scratch)});
  };
  return run_checked(work, buffer("y", y, batch, y_size),
                     buffer("a", a, shares_a ? 1 : batch, a_size),
                     buffer("b", b, shares_b ? 1 : batch, b_size),
                     scratch_buffer(scratch, batch == 0 ? 0 : layer.needs().scratch));
}

}  // namespace turnpike
