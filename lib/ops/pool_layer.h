// Pooling, forward or backward. Its operands are x, y and the indices, or dy, dx and the indices;
// the last is read only if the descriptor has indices. Its count is the batch.
#pragma once

#include "ops/pool_pass.h"
#include "ops/reduction_layers.h"

namespace turnpike::detail {

struct PoolSchedule {
  // How a pass takes its targets. Plain blocks come from the JIT if that may serve.
  enum class Way { blocks, highway_blocks, running_maxima, lines };

  enum class Method { scalar, one_pass, two_passes } method = Method::scalar;
  double cost = 0;  // of one image, in the units of Tuning::Pooling
  // Targets are done a *band* at a time. A band is adjacent in memory, and threads share them out.
  Sizes band = {};
  Index piece = 0;           // the channels that a pass takes at a time
  Window width = {};         // as the last pass sees it: the buffer may hold the padding too
  Index buffer_columns = 0;  // of the buffer between two passes
  bool shares_columns = false;
  std::array<Way, 2> ways = {};  // of the first pass and the last; only the last of two takes lines
  bool prefers_planes = false;   // to the method, if the JIT provides that kernel
};

PoolSchedule schedule_pool(const PoolGeometry& g, const Planner& planner);

// The scalar method, on some whole images.
void pool_by_output(const PoolGeometry& g, const PoolTensors& t, Span images);

// A sum can leave float32's range on the way to a result that fits it. That is rare, so the kernels
// do not check. This finds such targets afterwards, and computes them again in float64.
void repair(const PoolGeometry& g, const PoolTensors& tensors, Span values, bool left_range);

class PoolLayer final : public Layer {
 public:
  PoolLayer(Planner& planner, const PoolDesc& desc, bool backward);

  [[nodiscard]] const PoolShape& shape() const { return g_.shape; }
  [[nodiscard]] std::string name() const override { return describe(g_); }
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override {
    return is_sum(g_.op.reducer) ? Arithmetic::flushed : Arithmetic::as_caller;
  }
  void run(const Call& call) const noexcept override;

 private:
  // Returns whether any of the kernels is generated.
  bool plan_passes(Planner& planner);
  void reduce_planes(const float* x, float* y, Index planes) const;
  void run_two_passes(const PoolTensors& tensors, const Box& box, Box& padded, float* buffer) const;
  void run_with_buffer(const PoolTensors& t, Span bands, Index images) const;
  void run_bands(const PoolTensors& t, Span bands, Index images, float* buffer) const;

  PoolGeometry g_;
  Executor executor_;
  PoolSchedule s_;
  Sizes bands_ = {};  // how many lie along each axis of an image
  Sizes source_pitch_ = {};
  Sizes target_pitch_ = {};
  Sizes buffer_pitch_ = {};
  std::optional<ReductionLayer> whole_planes_;  // in place of all the rest
  Kernel<PoolPlanesShape> planes_;
  Kernel<PoolLineShape> line_;  // in place of the last pass
  PoolPass first_pass_;         // into the buffer, if there are two
  PoolPass last_pass_;
};

}  // namespace turnpike::detail
