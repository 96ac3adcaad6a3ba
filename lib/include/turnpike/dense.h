// y = activation(x W + bias), on weights that are packed once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

struct DenseDesc {
  std::int64_t input_size = 0;
  std::int64_t output_size = 0;
  Activation activation = {};
  // Values from one row to the next; unset means no gaps. Rows of x may overlap, which makes a
  // 1-D convolution.
  std::optional<std::int64_t> input_stride = {};
  std::optional<std::int64_t> output_stride = {};
  bool accumulate = false;  // y += activation(x W + bias)
  WeightStorage storage = WeightStorage::f32;
};

enum class MatrixOrder {
  output_major,  // [output_size, input_size], as in PyTorch
  input_major,   // [input_size, output_size], as in Keras
};

struct DenseWeights {
  MatrixOrder order = MatrixOrder::output_major;
  std::span<const float> matrix = {};
  std::span<const float> bias = {};  // empty means zeros
};

class TURNPIKE_API Dense : public Plan {
 public:
  using Plan::Plan;
  static Result<Dense> create(const DenseDesc& desc, const DenseWeights& weights,
                              const Options& options = {}) noexcept;

  // The size of y gives the number of rows. With a stride, a buffer may end anywhere from the end
  // of its last row to just before the end of one more.
  Status run(std::span<const float> x, std::span<float> y) const noexcept;
};

}  // namespace turnpike
