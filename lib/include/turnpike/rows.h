// Ops on rows: reductions, normalisation, scaling, and pooling of sequences and embeddings.
// The sizes of the buffers give the number of rows. An output of x's shape may be exactly x.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

enum class ReductionOp { sum, max, abs_sum, mean, min, argmax, argmin };

struct ReductionDesc {
  ReductionOp op = ReductionOp::sum;
  std::int64_t size = 0;
  std::int64_t stride = 1;  // abs_sum only: it takes elements 0, stride, 2 * stride, ...
  std::int64_t inner_size = 1;
};

// From [outer, size, inner_size] to [outer, inner_size]. With a size of 0, the sums are 0, the mean
// is NaN, max is -inf and min is inf; argmax and argmin need a size of at least 1.
class TURNPIKE_API Reduction : public Plan {
 public:
  using Plan::Plan;
  static Result<Reduction> create(const ReductionDesc& desc, const Options& options = {}) noexcept;

  Status run(std::span<const float> x, std::span<float> out) const noexcept;
  // For argmax and argmin: the position along the axis of the first NaN, or else of the first
  // extreme.
  Status run_positions(std::span<const float> x, std::span<std::int64_t> out) const noexcept;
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
  bool log = false;  // gives the logarithm of the softmax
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
  bool rms = false;  // RMS norm: the mean counts as 0, so the variance is the mean of the squares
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

enum class EmbeddingBagKind { sum, mean, max };

struct EmbeddingBagDesc {
  EmbeddingBagKind kind = EmbeddingBagKind::sum;
  std::int64_t width = 0;  // of a row of the table
};

// Row b of out, which is [bags, width], combines the rows of the table that bag b names: those of
// the indices from offsets[b] up to offsets[b + 1], or to the end. An empty bag gives zeros.
// The size of out gives the number of bags. The offsets start at 0 and never fall. There is one for
// each bag, and there may be one more, which is the number of indices. The table is not copied.
class TURNPIKE_API EmbeddingBag : public Plan {
 public:
  using Plan::Plan;
  static Result<EmbeddingBag> create(const EmbeddingBagDesc& desc,
                                     const Options& options = {}) noexcept;

  Status run(std::span<const float> table, std::span<const std::int64_t> indices,
             std::span<const std::int64_t> offsets, std::span<float> out) const noexcept;
  // A sum can take a weight for each index, which multiplies its row. Empty weights mean none.
  Status run(std::span<const float> table, std::span<const std::int64_t> indices,
             std::span<const std::int64_t> offsets, std::span<const float> weights,
             std::span<float> out) const noexcept;
};

}  // namespace turnpike
