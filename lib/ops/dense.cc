#include "turnpike/dense.h"

#include "ops/activations.h"
#include "ops/packing.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct DenseData : PlanData {
  PackedMatrix packed;
  Kernel<DenseShape> kernel;
  Index x_stride = 0;
  Index y_stride = 0;
};

// A block of x stays in L2 while all panels pass by. With fewer rows than this, reading the
// weights again for each block would cost more than it saves.
Index rows_per_block(Index depth) {
  constexpr Index kBlockFloats = Index{96} * 1024;
  constexpr Index kLeastRows = 48;
  return round_up(std::max(kLeastRows, kBlockFloats / std::max<Index>(depth, 1)), 12);
}

void multiply(const DenseData& plan, const float* x, float* y, Index rows) {
  const auto run_rows = [&](const Executor& executor, Index begin, Index end) {
    const Index block = end - begin > 48 ? rows_per_block(plan.packed.matrix.depth) : 48;
    for (Index row = begin; row < end; row += block) {
      const DenseShape::Args args = {plan.packed.product(x + row * plan.x_stride, plan.x_stride,
                                                         std::min(block, end - row), false),
                                     y + row * plan.y_stride, plan.y_stride};
      run_by_panel(executor, plan.packed, plan.kernel, args);
    }
  };
  // Threads share the longer side, so that each reads only its part of the larger operand.
  if (plan.executor.threads <= 1 || rows < plan.packed.matrix.columns())
    return run_rows(plan.executor, 0, rows);
  split(plan.executor, task_count(plan.executor, rows, plan.packed.work(rows)), rows,
        [&](Index begin, Index end) { run_rows({}, begin, end); });
}

// A buffer of strided rows may end anywhere before the end of one row more.
template <typename T>
Buffer strided_buffer(const char* name, std::span<T> values, Index rows, Index width,
                      Index stride) {
  if (stride == width || (stride != 0 && rows > std::numeric_limits<Index>::max() / 2 / stride))
    return buffer(name, values, rows, stride);
  const Index least = rows == 0 ? 0 : (rows - 1) * stride + width;
  const Index most = std::max(least, rows * stride + width - 1);
  return buffer(name, values, 1, std::clamp<Index>(std::ssize(values), least, most));
}

}  // namespace

Result<Dense> Dense::create(const DenseDesc& desc, const DenseWeights& weights,
                            const Options& options) noexcept {
  return make_plan<Dense, DenseData>(options, [&](Planner& planner, DenseData& plan) {
    const Index k = desc.input_size;
    const Index n = desc.output_size;
    plan.x_stride = desc.input_stride.value_or(k);
    plan.y_stride = desc.output_stride.value_or(n);
    check_dimension("input_size", k);
    check_dimension("output_size", n);
    check_dimension("input_stride", plan.x_stride);
    check_dimension("output_stride", plan.y_stride, n);
    check_enum("storage", desc.storage, WeightStorage::bf16);
    check_enum("order", weights.order, MatrixOrder::input_major);
    check_tensor("matrix", weights.matrix, {n, k});
    check_tensor("bias", weights.bias, {n}, Presence::optional);
    const Function activation = resolve("activation", desc.activation);

    const Matrix matrix =
        matrix_for(planner.unit(), k, ceil_div(n, planner.unit().lanes), 1, desc.storage);
    if (n > 0) {
      plan.packed = pack("matrix", matrix, [&](Index j) -> Column {
        if (j >= n) return {};
        if (weights.order == MatrixOrder::input_major) return {&weights.matrix[j], n};
        return {&weights.matrix[j * k], 1};
      });
      std::ranges::copy(weights.bias, plan.packed.bias.data());
      plan.kernel = planner.kernel(DenseShape{matrix, n, activation, desc.accumulate});
    }
    return "dense " + std::to_string(k) + "->" + std::to_string(n);
  });
}

Status Dense::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& plan = static_cast<const DenseData&>(*data_);
  if (!plan.kernel)
    return run_checked([] {}, buffer("y", y, 1, plan.y_stride == 0 ? 0 : std::ssize(y)));
  const Index n = plan.kernel.shape.outputs;
  Index rows = items_in(y, plan.y_stride);
  if (plan.y_stride != n && rows > 1 && std::ssize(y) < (rows - 1) * plan.y_stride + n) --rows;
  return run_checked(flushed([&] { multiply(plan, x.data(), y.data(), rows); }),
                     strided_buffer("y", y, rows, n, plan.y_stride),
                     strided_buffer("x", x, rows, plan.packed.matrix.depth, plan.x_stride));
}

}  // namespace turnpike
