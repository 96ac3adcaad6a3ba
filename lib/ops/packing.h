// The one packer: turns the caller's weights into a Matrix, and multiplies by one over threads.
#pragma once

#include <functional>
#include <string_view>

#include "contract/matrix.h"
#include "runtime/aligned_buffer.h"
#include "runtime/parallel.h"

namespace turnpike::detail {

// Where a packed column comes from. Null stands for padding.
struct Column {
  const float* values = nullptr;
  Index stride = 1;
};

struct PackedMatrix {
  Matrix matrix;
  AlignedBuffer weights;
  AlignedBuffer bias;  // one per packed column; zeros to begin with

  [[nodiscard]] Product product(const float* x, Index x_stride, Index rows, bool backwards) const {
    return {x, x_stride, rows, weights.data(), bias.data(), 0, matrix.panels(), backwards ? 1 : 0};
  }
  // Too few rows leave the product waiting for its weights.
  [[nodiscard]] double work(Index rows) const {
    return static_cast<double>(matrix.depth * matrix.columns()) *
           std::max(static_cast<double>(rows), Tuning::kWorkPerStreamedValue);
  }
};

// A matrix whose panels each hold whole blocks of `gates` vectors.
Matrix matrix_for(VectorUnit unit, Index depth, Index vectors, int gates, WeightStorage storage);

// `what` names the weights in errors.
PackedMatrix pack(std::string_view what, const Matrix& matrix,
                  const std::function<Column(Index)>& source);

// The value that a weight has after it has been stored.
float as_stored(float weight, WeightStorage storage);

// Runs a kernel whose Args start with a Product, with the panels split over the executor.
template <typename KernelOfShape, typename Args>
TURNPIKE_INLINE void run_by_panel(const Executor& executor, const PackedMatrix& packed,
                                  const KernelOfShape& kernel, const Args& args) {
  const Index tasks = executor.threads > 1 ? task_count(executor, args.product.end_panel,
                                                        packed.work(args.product.rows))
                                           : 1;
  if (tasks == 1) return kernel(args);
  split(executor, tasks, args.product.end_panel, [&](Index begin, Index end) {
    Args part = args;
    part.product.first_panel = begin;
    part.product.end_panel = end;
    kernel(part);
  });
}

}  // namespace turnpike::detail
