// Ops on rows: reductions, normalisation, scaling, and pooling of sequences and embeddings.
// The sizes of the buffers give the number of rows. An output of x's shape may be exactly x.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

enum class ReductionOp { sum, max, abs_sum };

struct ReductionDesc {
  ReductionOp op = ReductionOp::sum;
  std::int64_t size = 0;
  std::int64_t stride = 1;  // abs_sum only: it takes elements 0, stride, 2 * stride, ...
};

// One value of `out` for each row of x. A row of size 0 has the sum 0 and the maximum -inf.
class TURNPIKE_API Reduction : public Plan {
 public:
  using Plan::Plan;
  static Result<Reduction> create(const ReductionDesc& desc, const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> out) const noexcept;
};

struct StridedScaleDesc {
  std::int64_t size = 0;
  std::int64_t stride = 1;
};

// Multiplies elements 0, stride, 2 * stride, ... of each row by a, and copies the others.
class TURNPIKE_API StridedScale : public Plan {
 public:
  using Plan::Plan;
  static Result<StridedScale> create(const StridedScaleDesc& desc,
                                     const Options& options = {}) noexcept;

  Status run(float a, std::span<const float> x, std::span<float> out) const noexcept;
};

struct SoftmaxDesc {
  std::int64_t size = 0;
  std::int64_t inner_size = 1;
};

// Along the middle axis of [outer, size, inner_size].
class TURNPIKE_API Softmax : public Plan {
 public:
  using Plan::Plan;
  static Result<Softmax> create(const SoftmaxDesc& desc, const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> y) const noexcept;
};

struct LayerNormDesc {
  std::int64_t size = 0;
  float epsilon = 1e-5f;
};

struct LayerNormWeights {
  std::span<const float> scale = {};  // empty means ones
  std::span<const float> bias = {};   // empty means zeros
};

// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, where the variance divides by size.
class TURNPIKE_API LayerNorm : public Plan {
 public:
  using Plan::Plan;
  static Result<LayerNorm> create(const LayerNormDesc& desc, const LayerNormWeights& weights = {},
                                  const Options& options = {}) noexcept;

  // The last two, if not empty, get each row's mean and its 1 / sqrt(variance + epsilon).
  Status run(std::span<const float> x, std::span<float> y, std::span<float> mean = {},
             std::span<float> inverse_deviation = {}) const noexcept;
};

struct ChannelScaleDesc {
  Layout layout = Layout::channels_first;
  std::int64_t channels = 0;
  std::int64_t plane_size = 0;  // the product of the spatial sizes
};

// y[n, c, ...] = x[n, c, ...] * scales[n, c]. scales is [batch, channels] in every layout.
class TURNPIKE_API ChannelScale : public Plan {
 public:
  using Plan::Plan;
  static Result<ChannelScale> create(const ChannelScaleDesc& desc,
                                     const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<const float> scales,
             std::span<float> y) const noexcept;
};

// The column sums times 1, 1 / height or 1 / sqrt(height).
enum class SequencePoolKind { sum, average, sqrt };

struct SequencePoolDesc {
  SequencePoolKind kind = SequencePoolKind::sum;
  std::int64_t width = 0;
};

// From [height, width] to [width]. A height of 0 gives zeros.
class TURNPIKE_API SequencePool : public Plan {
 public:
  using Plan::Plan;
  static Result<SequencePool> create(const SequencePoolDesc& desc,
                                     const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> out) const noexcept;
};

struct EmbeddingPoolDesc {
  std::int64_t width = 0;  // of a row of the table
  std::int64_t index_columns = 1;
};

// out[j] = the sum over r of table[indices[r][j]], with indices [height, index_columns] and out
// [index_columns, width]. The table is the caller's, and is not copied.
class TURNPIKE_API EmbeddingPool : public Plan {
 public:
  using Plan::Plan;
  static Result<EmbeddingPool> create(const EmbeddingPoolDesc& desc,
                                      const Options& options = {}) noexcept;

  Status run(std::span<const float> table, std::span<const std::int64_t> indices,
             std::span<float> out) const noexcept;
};

}  // namespace turnpike
