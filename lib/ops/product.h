// A product with its weights: chooses their layout, packs them, and runs the kernel over blocks of
// rows, blocks of the depth, and threads. contract/product.h defines the terms.
#pragma once

#include "ops/copier.h"
#include "ops/packing.h"
#include "ops/product_desc.h"
#include "runtime/aligned_buffer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

class Product {
 public:
  using Columns = std::function<Column(int gate, Index output)>;

  Product() = default;
  // `name` is that of the weights, for errors. The outputs of each group follow those of the one
  // before. Without `columns` there is no bias, and each run brings its weights.
  Product(Planner& planner, const ProductDesc& desc, std::string_view name, WeightStorage storage,
          const Columns& columns);

  // Of the kernel that runs the epilogue.
  [[nodiscard]] Backend backend() const { return kernels_.back().backend; }
  [[nodiscard]] Index columns() const { return matrix_.columns(); }
  [[nodiscard]] Index panels() const { return panels_; }
  [[nodiscard]] Index weight_bytes() const {
    return matrix_.depth * columns() * matrix_.value_bytes();
  }
  // Too few rows leave the product waiting for its weights.
  [[nodiscard]] double work(Index rows) const {
    return static_cast<double>(matrix_.depth * columns()) *
           std::max(static_cast<double>(rows), Tuning::kWorkPerStreamedValue);
  }

  // `operands` has one for each layout, and there is at least one row.
  TURNPIKE_INLINE void run(const Executor& executor, const float* x, Index x_stride, Index rows,
                           const Operand* operands, bool backwards = false) const {
    const ProductShape::Args args = {static_cast<const float*>(moved(x, x_offset_)),
                                     x_stride,
                                     weights_.get(),
                                     bias_.data(),
                                     operands,
                                     0,
                                     rows,
                                     0,
                                     panels_,
                                     backwards ? 1 : 0,
                                     nullptr};
    if (rows <= most_rows_at_once_ && executor.threads <= 1) return kernels_.front()(args);
    run_in_parts(executor, kernels_.front(), args);
  }

  // What a run takes, if not all of the product.
  struct Selection {
    Index group = 0;
    Index subset = -1;
    Span outputs = {};               // starts with a panel; empty for all
    const float* weights = nullptr;  // from lay_out()
  };
  void run(const Executor& executor, const float* x, Index x_stride, Index rows,
           const Operand* operands, const Selection& selection) const;

  // Packs weights that come at run time into weight_bytes() of aligned memory.
  void lay_out(const Copier& copy, const float* weights, Index depth_stride, Index output_stride,
               float* memory) const;

 private:
  // A part of the depth, in a product that is too deep for one call of the kernel.
  struct Block {
    Index x_offset;  // from the first block's
    Index weight_bytes_before;
    std::size_t kernel;
  };

  struct SubsetKernel {
    Kernel<ProductShape> kernel;
    Index x_offset;
    Index weight_bytes_before;
  };

  void run_in_parts(const Executor& executor, const Kernel<ProductShape>& kernel,
                    const ProductShape::Args& args) const;
  [[nodiscard]] const void* weights_of(const void* weights, std::size_t block, Index panel) const;
  void run_by_row_blocks(const Kernel<ProductShape>& kernel, ProductShape::Args args) const;
  void run_by_depth_blocks(const ProductShape::Args& args) const;

  Matrix matrix_;  // of the whole depth
  Index outputs_ = 0;
  Index panels_ = 0;
  Index group_floats_ = 0;  // of weights
  Index group_biases_ = 0;
  Index x_offset_ = 0;
  Index most_rows_at_once_ = 0;  // 0 if there are blocks
  Index panel_sums_ = 0;         // floats that one row's sums of one panel take
  Planner::Weights weights_;
  AlignedBuffer bias_;  // each group's followed by zeros, for the later blocks
  std::vector<Kernel<ProductShape>> kernels_;
  std::vector<Block> blocks_;
  std::vector<SubsetKernel> subsets_;  // a deep product has none, and takes all taps
};

}  // namespace turnpike::detail
