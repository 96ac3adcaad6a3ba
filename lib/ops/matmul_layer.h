// The product of two matrices that come at run time. One of them is packed into scratch, some of
// its columns at a time, and plays the part of the weights; the product reads the other in place.
#pragma once

#include "ops/product.h"
#include "runtime/layer.h"
#include "turnpike/matmul.h"

namespace turnpike::detail {

// Operands: y, a, b, and two Indices: the floats from one item's a, and b, to the next one's. The
// count is the batch.
class MatMulLayer final : public Layer {
 public:
  MatMulLayer(Planner& planner, const MatMulDesc& desc);

  [[nodiscard]] const MatMulDesc& desc() const { return desc_; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Needs needs() const override { return {0, scratch_}; }
  void run(const Call& call) const noexcept override;

  // The rows of a, or the columns of b.
  struct Side {
    int operand;
    Index count;
    Index stride;        // from one to the next
    Index depth_stride;  // along one
    Index y_stride;
  };
  struct Method {
    Side read;    // the product's positions
    Side packed;  // its outputs
    Orientation orientation;
    Index columns = 0;  // packed at a time
    bool stages_output = false;
    Index y_position = 0;  // where the product writes, in floats
    Index y_output = 0;
    double cost = 0;
  };

 private:
  void multiply(const Executor& executor, const float* x, const float* weights,
                const Product& product, Index columns, float* y, float* staged) const;

  MatMulDesc desc_;
  Executor executor_;
  Index lanes_;
  Method method_ = {};
  Index packed_floats_ = 0;
  Index task_floats_ = 0;
  Index scratch_ = 0;
  Copier copy_;
  std::vector<Product> products_;  // for a whole number of columns, and for the rest
};

}  // namespace turnpike::detail
