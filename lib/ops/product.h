// A product with its weights: chooses their layout, packs them, and runs the kernel over blocks of
// rows, blocks of the depth, and threads. contract/product.h defines the terms.
#pragma once

#include "ops/packing.h"
#include "runtime/aligned_buffer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

struct ProductDesc {
  std::vector<Tap> taps;  // their runs count values; Product cuts them into chains
  Index x_step = 1;
  Index outputs = 1;  // of each gate
  int gates = 1;
  Orientation orientation = Orientation::outputs;
  // Above 1, the only tap, which is short, is summed in the order that SequenceShape describes.
  int interleaved_chains = 1;
  unsigned started_gates = 0;  // bit g: the sums of gate g start from operand kStart
  Program epilogue = {};
  std::vector<OperandLayout> layouts = {};  // fewer than kMaxOperands
  bool rows_adjoin = false;                 // every operand's stride will be `outputs`
};

class Product {
 public:
  using Columns = std::function<Column(int gate, Index output)>;

  Product() = default;
  // `name` is that of the weights, for errors.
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
                                     weights_.data(),
                                     bias_.data(),
                                     operands,
                                     0,
                                     rows,
                                     0,
                                     panels_,
                                     backwards ? 1 : 0,
                                     nullptr};
    if (rows <= most_rows_at_once_ && executor.threads <= 1) return kernels_.front()(args);
    run_in_parts(executor, args);
  }

 private:
  // A part of the depth, in a product that is too deep for one call of the kernel.
  struct Block {
    Index x_offset;  // from the first block's
    Index weight_bytes_before;
    std::size_t kernel;
  };

  void run_in_parts(const Executor& executor, const ProductShape::Args& args) const;
  [[nodiscard]] const void* weights_of(std::size_t block, Index panel) const;
  void run_by_row_blocks(ProductShape::Args args) const;
  void run_by_depth_blocks(const ProductShape::Args& args) const;

  Matrix matrix_;  // of the whole depth
  Index panels_ = 0;
  Index x_offset_ = 0;
  Index most_rows_at_once_ = 0;  // 0 if there are blocks
  Index panel_sums_ = 0;         // floats that one row's sums of one panel take
  AlignedBuffer weights_;
  AlignedBuffer bias_;  // followed by zeros, for the later blocks
  std::vector<Kernel<ProductShape>> kernels_;
  std::vector<Block> blocks_;
};

}  // namespace turnpike::detail
