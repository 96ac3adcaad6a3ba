#include "ops/matmul_layer.h"

#include "runtime/parallel.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

using Method = MatMulLayer::Method;
using Side = MatMulLayer::Side;

ProductDesc product_for(const Method& method, Index depth, Index columns, Index lanes) {
  const bool by_positions = method.orientation == Orientation::positions;
  return {.taps = {{0, depth}},
          .x_step = method.read.depth_stride,
          .outputs = columns,
          .orientation = method.orientation,
          .layouts = {{by_positions ? method.y_output : lanes}, {}},
          .rows_adjoin = !by_positions && method.y_position == columns};
}

Method complete(const Tuning& tuning, Index depth, Method method) {
  const Index lanes = tuning.unit.lanes;
  const Side& read = method.read;
  const Side& packed = method.packed;
  const bool by_positions = method.orientation == Orientation::positions;
  // Whole panels, whatever their width.
  const Index unit =
      Index{by_positions ? 1 : lanes} * (tuning.unit.registers > 16 && !by_positions ? 4 : 12);
  const auto fitting = static_cast<Index>(Tuning::Convolution::large_band(tuning.caches)) /
                       std::max<Index>(1, depth);
  method.columns = std::min(packed.count, std::max<Index>(1, fitting / unit) * unit);
  method.stages_output = by_positions ? read.y_stride != 1 : packed.y_stride != 1;
  method.y_position = !method.stages_output ? read.y_stride : by_positions ? 1 : method.columns;
  method.y_output = !method.stages_output ? packed.y_stride : by_positions ? read.count : 1;

  const ProductDesc desc = product_for(method, depth, method.columns, lanes);
  const Matrix matrix = matrix_for(tuning, desc, WeightStorage::f32);
  const Index width =
      std::min<Index>(method.columns, Index{matrix.panel_vectors} * matrix.lanes / matrix.fold);
  double each = product_cost(tuning, desc, ceil_div(read.count, by_positions ? lanes : 1));
  each += static_cast<double>(matrix.panels()) *
          Copier::cost(tuning, {{depth / matrix.fold, matrix.fold * packed.depth_stride,
                                 Index{matrix.panel_vectors} * matrix.lanes},
                                {width, packed.stride, matrix.fold},
                                {matrix.fold, packed.depth_stride, 1}});
  if (method.stages_output)
    each += Copier::cost(tuning, {{read.count, method.y_position, read.y_stride},
                                  {method.columns, method.y_output, packed.y_stride}});
  // Packed weights that outgrow L1 are written to L2. A matrix that is read across its rows comes
  // from there again for every further panel.
  if (depth * matrix.columns() * kFloatBytes > tuning.caches.l1 / 2)
    each += static_cast<double>(depth * ceil_div(method.columns, lanes)) *
            Tuning::Convolution::kStoreToL2;
  if (read.depth_stride != 1 && depth * kCacheLine * Tuning::kMostPositionRows > tuning.caches.l1)
    each += static_cast<double>(matrix.panels() - 1) *
            static_cast<double>(depth * ceil_div(read.count, lanes)) *
            Tuning::Convolution::kLoadFromL2;
  method.cost = each * static_cast<double>(packed.count) / static_cast<double>(method.columns);
  return method;
}

}  // namespace

MatMulLayer::MatMulLayer(Planner& planner, const MatMulDesc& desc)
    : desc_(desc), executor_(planner.executor()), lanes_(planner.unit().lanes), copy_(planner) {
  const auto [m, k, n, transpose_a, transpose_b] = desc;
  check_dimension("m", m);
  check_dimension("k", k);
  check_dimension("n", n);
  checked_count("a", {m, k});
  checked_count("b", {k, n});
  if (checked_count("y", {m, n}) == 0) return;

  // A matrix of one row or column is its own transpose.
  const Side a = {1, m, transpose_a ? 1 : k, transpose_a ? m : 1, m == 1 ? 1 : n};
  const Side b = {2, n, transpose_b ? k : 1, transpose_b ? 1 : n, 1};
  method_ = complete(planner.tuning(), k, {a, b, Orientation::outputs});
  for (const Method& other :
       {Method{b, a, Orientation::outputs}, Method{b, a, Orientation::positions},
        Method{a, b, Orientation::positions}}) {
    if (other.orientation == Orientation::positions &&
        (other.read.stride != 1 || other.read.count < lanes_))
      continue;
    const Method method = complete(planner.tuning(), k, other);
    if (method.cost < method_.cost) method_ = method;
  }
  for (const Index columns : {method_.columns, method_.packed.count % method_.columns}) {
    if (columns == 0) continue;
    ProductDesc product = product_for(method_, k, columns, lanes_);
    product.epilogue = epilogue_for({});
    products_.emplace_back(planner, product, "the packed matrix", WeightStorage::f32, nullptr);
    // A folded matrix can be larger than a wider one that is not.
    packed_floats_ = std::max(
        packed_floats_, round_up(products_.back().weight_bytes() / kFloatBytes + 1, kMaxLanes));
  }
  task_floats_ =
      packed_floats_ +
      (method_.stages_output ? round_up(method_.read.count * method_.columns, kMaxLanes) : 0);
  scratch_ = checked_count("the scratch", {most_tasks(executor_), task_floats_}, kCacheLine);
}

std::string MatMulLayer::name() const {
  return "matmul " + std::to_string(desc_.m) + "x" + std::to_string(desc_.k) + "x" +
         std::to_string(desc_.n);
}

void MatMulLayer::run(const Call& call) const noexcept {
  if (products_.empty()) return;
  const Side& read = method_.read;
  const Side& packed = method_.packed;
  const Index parts = ceil_div(packed.count, method_.columns);
  const double work = method_.cost * static_cast<double>(lanes_) * static_cast<double>(call.count);
  const auto item_of = [&](const Side& side, Index item) {
    return moved(call.input(side.operand), item * call.input<Index>(3)[side.operand - 1]);
  };
  split_with_scratch(
      executor_, parts * call.count, work, call.scratch, task_floats_,
      [&](Index begin, Index end, float* scratch, const Executor& executor) {
        const void* in_scratch = nullptr;
        for (Index piece = begin; piece < end; ++piece) {
          // Items follow each other, so that a matrix which they share is packed once.
          const Index item = parts == 1 ? piece : piece % call.count;
          const Index first = parts == 1 ? 0 : piece / call.count * method_.columns;
          const Index columns = std::min(method_.columns, packed.count - first);
          const Product& product =
              columns == method_.columns ? products_.front() : products_.back();
          const void* const weights = moved(item_of(packed, item), first * packed.stride);
          if (desc_.k > 0 && weights != std::exchange(in_scratch, weights))
            product.lay_out(copy_, static_cast<const float*>(weights), packed.depth_stride,
                            packed.stride, scratch);
          multiply(executor, static_cast<const float*>(item_of(read, item)), scratch, product,
                   columns, call.output(0) + item * desc_.m * desc_.n + first * packed.y_stride,
                   scratch + packed_floats_);
        }
      });
}

void MatMulLayer::multiply(const Executor& executor, const float* x, const float* weights,
                           const Product& product, Index columns, float* y, float* staged) const {
  const Side& read = method_.read;
  float* const out = method_.stages_output ? staged : y;
  const auto run = [&](Index first, Index rows, Index x_stride, Index y_stride) {
    const Operand operands[] = {{out + first, y_stride}, {}};
    product.run(executor, static_cast<const float*>(moved(x, first)), x_stride, rows, operands,
                {.weights = weights});
  };
  if (method_.orientation == Orientation::outputs) {
    run(0, read.count, read.stride, method_.y_position);
  } else {
    // The last vector overlaps the one before.
    run(0, read.count / lanes_, lanes_, lanes_);
    if (read.count % lanes_ != 0) run(read.count - lanes_, 1, lanes_, lanes_);
  }
  if (method_.stages_output)
    copy_(staged, y,
          {{read.count, method_.y_position, read.y_stride},
           {columns, method_.y_output, method_.packed.y_stride}});
}

}  // namespace turnpike::detail
