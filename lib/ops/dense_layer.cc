#include "ops/dense_layer.h"

#include "ops/activations.h"
#include "runtime/validation.h"

namespace turnpike::detail {

DenseLayer::DenseLayer(Planner& planner, const DenseDesc& desc, const DenseWeights& weights)
    : sizes_{desc.input_size, desc.output_size, desc.input_stride.value_or(desc.input_size),
             desc.output_stride.value_or(desc.output_size)},
      executor_(planner.executor()) {
  const Index k = desc.input_size;
  const Index n = desc.output_size;
  check_dimension("input_size", k);
  check_dimension("output_size", n);
  check_dimension("input_stride", sizes_.x_stride);
  check_dimension("output_stride", sizes_.y_stride, n);
  check_enum("storage", desc.storage, WeightStorage::bf16);
  check_enum("order", weights.order, MatrixOrder::input_major);
  check_tensor("matrix", weights.matrix, {n, k});
  check_tensor("bias", weights.bias, {n}, Presence::optional);
  const Function activation = resolve("activation", desc.activation);
  if (n == 0) return;

  const ProductDesc product = {.taps = {{0, k}},
                               .outputs = n,
                               .epilogue = epilogue_for(activation, desc.accumulate),
                               .layouts = {{planner.unit().lanes}, {}},
                               .rows_adjoin = sizes_.y_stride == n};
  product_ =
      Product(planner, product, "matrix", desc.storage, [&](int /*gate*/, Index j) -> Column {
        const float bias = weights.bias.empty() ? 0 : weights.bias[j];
        if (k == 0) return {nullptr, 1, bias};
        if (weights.order == MatrixOrder::input_major) return {&weights.matrix[j], n, bias};
        return {&weights.matrix[j * k], 1, bias};
      });
}

std::string DenseLayer::name() const {
  return "dense " + std::to_string(sizes_.inputs) + "->" + std::to_string(sizes_.outputs);
}

}  // namespace turnpike::detail
