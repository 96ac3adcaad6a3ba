#include "ops/product.h"

#include "ops/product_depth.h"
#include "ops/trace.h"
#include "runtime/parallel.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

// In the blocks of a deep product but the last, the operands are the totals so far, and what their
// rounding has lost.
constexpr int kTotals = kResult;
constexpr int kLost = 3;

void set_epilogue(ProductShape& shape, Program program, std::vector<OperandLayout> layouts,
                  int gates, Index lanes) {
  shape.epilogue = std::move(program);
  shape.layouts = std::move(layouts);
  shape.gates = gates;
  shape.blocks = shape.matrix.vectors / gates;
  shape.panel_blocks = shape.matrix.panel_vectors / gates;
  shape.blocks_adjoin = gates == 1;
  const std::vector<Step>& steps = shape.epilogue.steps;
  shape.stores_sums = gates == 1 && steps.size() == 2 && steps[0].op == Opcode::load &&
                      steps[0].operand == kSums && steps[1].operand == kResult;
  for (int i = 0; i < std::ssize(shape.layouts); ++i) {
    if (i != kSums && shape.epilogue.uses(i) && shape.layouts[i].block != lanes)
      shape.blocks_adjoin = false;
  }
}

// The shape of the whole product, as if it were one block, but for its taps.
ProductShape shape_for(const Tuning& tuning, const ProductDesc& desc, const Matrix& matrix) {
  const int lanes = tuning.unit.lanes;
  ProductShape shape = {matrix, desc.orientation};
  shape.tile_rows =
      Tuning::tile_rows(tuning.unit.registers, matrix.panel_vectors, shape.by_positions());
  shape.x_step = desc.x_step * matrix.fold * desc.interleaved_chains;
  shape.x_per_vector = desc.x_per_vector;
  shape.steps_per_row = steps_per_row(desc, desc.x_stride);
  for (int v = 0; v < matrix.panel_vectors; ++v)
    shape.started_vectors |= (desc.started_gates >> v % desc.gates & 1U) << v;
  shape.last_lanes =
      shape.by_positions() ? lanes : static_cast<int>((desc.outputs - 1) % lanes) + 1;
  shape.is_flat = desc.rows_adjoin && matrix.fold > 1 && desc.outputs * matrix.fold == lanes;
  set_epilogue(shape, desc.epilogue, desc.layouts, desc.gates, lanes);
  return shape;
}

// For a block before the last: the sums join the totals.
void carry_sums(ProductShape& shape, Index lanes) {
  const Program program = tracing::trace([](tracing::Tracer& io) {
    tracing::Value total = io.load(kTotals);
    io.store(kLost, carry(total, io.load(kSums) + io.load(kLost)));
    io.store(kTotals, total);
  });
  set_epilogue(shape, program, std::vector<OperandLayout>(kLost + 1, {lanes}), 1, lanes);
  shape.last_lanes = static_cast<int>(lanes) / shape.matrix.fold;
  shape.is_flat = shape.matrix.fold > 1;
}

// For the last block: the totals join the sums, as one more operand.
void add_totals(ProductShape& shape, Index lanes) {
  std::vector<OperandLayout> layouts = shape.layouts;
  layouts.push_back({shape.gates * lanes, lanes});
  const Program program =
      tracing::with_sums_plus(shape.epilogue, static_cast<int>(shape.layouts.size()));
  set_epilogue(shape, program, layouts, shape.gates, lanes);
}

}  // namespace

Product::Product(Planner& planner, const ProductDesc& desc, std::string_view name,
                 WeightStorage storage, const Columns& columns)
    : matrix_(matrix_for(planner.tuning(), desc, storage)),
      outputs_(desc.outputs),
      panels_(matrix_.panels()) {
  const Tuning& tuning = planner.tuning();
  const Index lanes = tuning.unit.lanes;
  const int fold = matrix_.fold;
  checked_count(name, {matrix_.depth, matrix_.columns()});
  group_floats_ = round_up(ceil_div(weight_bytes(), kFloatBytes), matrix_.lanes);
  const Index floats = columns ? checked_count(name, {desc.groups, group_floats_}) : 0;
  AlignedBuffer packed = columns ? AlignedBuffer(floats) : AlignedBuffer();
  panel_sums_ = matrix_.panel_vectors * lanes / fold;
  const std::vector<DepthBlock> blocks =
      desc.interleaved_chains > 1
          ? std::vector{cut_interleaved(desc.taps[0], desc.x_step, desc.interleaved_chains)}
          : cut_in_order(desc.taps, desc.x_step, fold);
  const bool is_deep = blocks.size() > 1;
  x_offset_ = blocks[0].x_offset;
  most_rows_at_once_ =
      is_deep ? 0 : tuning.rows_per_block(matrix_.depth * fold * lanes / matrix_.lanes);

  // The columns run [block][gate][lane].
  Index group = 0;
  const WeightSource source = {
      name, storage,
      [&](Index column) {
        const Index vector = column / matrix_.lanes;
        const Index output = vector / desc.gates * matrix_.lanes + column % matrix_.lanes;
        return output < desc.outputs
                   ? columns(static_cast<int>(vector % desc.gates), group * desc.outputs + output)
                   : Column{};
      },
      desc.weight_places};
  group_biases_ = (is_deep ? 2 : 1) * matrix_.columns();
  bias_ = AlignedBuffer(checked_count(name, {desc.groups, group_biases_}));
  const Index packed_groups = columns ? desc.groups : 0;
  for (; group < packed_groups; ++group) {
    for (Index j = 0; j < matrix_.columns(); j += fold)
      bias_.data()[group * group_biases_ + j] = source.column(j / fold).bias;
  }

  ProductShape whole = shape_for(tuning, desc, matrix_);
  whole.streams_weights = tuning.streams(weight_bytes());
  // Threads and blocks would cut the rows.
  const auto usual = [&](Index rows) {
    return rows == 1 || (rows <= most_rows_at_once_ && planner.executor().threads <= 1) ? rows : 0;
  };
  whole.usual_rows = usual(desc.rows);
  Index bytes_before = 0;
  for (const DepthBlock& block : blocks) {
    const bool is_last = &block == &blocks.back();
    ProductShape shape = whole;
    shape.taps = block.taps;
    std::vector<Index> depths = block.depths();
    if (const Tap& tap = desc.taps.back(); is_last && tap.run % fold != 0) {
      shape.tail_values = static_cast<int>(tap.run % fold);
      shape.tail_offset = tap.offset + tap.run - fold - block.x_offset;
      depths.push_back(depths.back() + shape.tail_values);
    }
    shape.matrix.depth = std::ssize(depths);
    if (is_deep) is_last ? add_totals(shape, lanes) : carry_sums(shape, lanes);
    for (group = 0; group < packed_groups; ++group) {
      pack(source, shape.matrix, depths, shape.tail_values != 0 ? fold - shape.tail_values : 0,
           reinterpret_cast<char*>(packed.data() + group * group_floats_) + bytes_before);
    }
    // With subsets, no run takes the whole depth.
    if (kernels_.empty() || kernels_.back().shape != shape) {
      kernels_.push_back(is_deep || desc.subsets.empty() ? planner.kernel(shape)
                                                         : planner.highway_kernel(shape));
    }
    if (is_deep) blocks_.push_back({block.x_offset - x_offset_, bytes_before, kernels_.size() - 1});
    bytes_before += shape.matrix.depth * matrix_.columns() * matrix_.value_bytes();
    whole.started_vectors = 0;
  }
  if (columns) weights_ = planner.keep(std::move(packed), floats);
  if (is_deep) return;
  for (const auto& [spans, x_stride, rows] : desc.subsets) {
    const DepthBlock block =
        cut_in_order(taps_within(desc.taps, desc.x_step, spans), desc.x_step, fold)[0];
    ProductShape shape = whole;
    shape.taps = block.taps;
    shape.steps_per_row = steps_per_row(desc, x_stride);
    shape.usual_rows = usual(rows);
    shape.first_step = spans.empty() ? 0 : spans[0].begin / fold;
    // If all panels are alike, a run can start further on, and opposite borders share a kernel.
    const Index skipped =
        matrix_.vectors % matrix_.panel_vectors == 0 ? std::exchange(shape.first_step, 0) : 0;
    subsets_.push_back({planner.kernel(shape), block.x_offset,
                        skipped * matrix_.panel_vectors * matrix_.vector_bytes()});
  }
}

void Product::run(const Executor& executor, const float* x, Index x_stride, Index rows,
                  const Operand* operands, const Selection& selection) const {
  const auto* subset =
      selection.subset < 0 || subsets_.empty() ? nullptr : &subsets_[selection.subset];
  const Kernel<ProductShape>& kernel = subset != nullptr ? subset->kernel : kernels_.front();
  ProductShape::Args args = {
      static_cast<const float*>(moved(x, subset != nullptr ? subset->x_offset : x_offset_)),
      x_stride,
      selection.weights != nullptr ? selection.weights
                                   : weights_.get() + selection.group * group_floats_,
      bias_.data() + selection.group * group_biases_,
      operands,
      0,
      rows,
      0,
      panels_,
      0,
      nullptr};
  if (subset != nullptr)
    args.weights = static_cast<const char*>(args.weights) + subset->weight_bytes_before;
  if (const Span outputs = selection.outputs; outputs.size() != 0 && outputs.size() != outputs_) {
    const Index width = Index{matrix_.panel_vectors} * matrix_.lanes;
    args.first_panel = outputs.begin / width;
    args.end_panel = ceil_div(outputs.end, width);
  }
  if (rows <= most_rows_at_once_ && executor.threads <= 1) return kernel(args);
  run_in_parts(executor, kernel, args);
}

void Product::lay_out(const Copier& copy, const float* weights, Index depth_stride,
                      Index output_stride, float* memory) const {
  const Index fold = matrix_.fold;
  const Index width = Index{matrix_.panel_vectors} * matrix_.lanes;
  for (std::size_t b = 0; b < std::max<std::size_t>(1, blocks_.size()); ++b) {
    const ProductShape& shape = kernels_[blocks_.empty() ? 0 : blocks_[b].kernel].shape;
    const Index depth = shape.matrix.depth;
    if (fold > 1) {
      const Index steps = shape.tail_values == 0 ? depth : depth - 1;
      const Extent outputs = {outputs_, output_stride, fold};
      copy(weights, memory,
           {{steps, fold * depth_stride, width}, outputs, {fold, depth_stride, 1}});
      if (steps < depth) {
        std::fill_n(memory + steps * width, width, 0.0f);
        copy(weights + steps * fold * depth_stride,
             memory + steps * width + fold - shape.tail_values,
             {outputs, {shape.tail_values, depth_stride, 1}});
      }
    }
    for (Index panel = 0; fold == 1 && panel < panels_; ++panel) {
      copy(weights + panel * width * output_stride, memory + panel * width * depth,
           {{depth, depth_stride, Index{matrix_.vectors_in(panel)} * matrix_.lanes},
            {std::min(width, outputs_ - panel * width), output_stride, 1}});
    }
    weights = static_cast<const float*>(moved(weights, depth * fold * depth_stride));
    memory += depth * columns();
  }
}

void Product::run_in_parts(const Executor& executor, const Kernel<ProductShape>& kernel,
                           const ProductShape::Args& args) const {
  // Threads share the longer side, so that each reads only its part of the larger operand.
  const Index panels = args.end_panel - args.first_panel;
  const Index positions =
      args.end_row * (kernel.shape.by_positions() ? kernel.shape.last_lanes : 1);
  const bool by_rows =
      (positions >= columns() && args.end_row > kernel.shape.tile_rows) || panels == 1;
  const Index pieces = by_rows ? args.end_row : panels;
  const Index first = by_rows ? 0 : args.first_panel;
  const double share = static_cast<double>(panels) / static_cast<double>(panels_);
  split(executor, task_count(executor, pieces, share * work(positions)), pieces,
        [&](Index begin, Index end) {
          ProductShape::Args part = args;
          (by_rows ? part.first_row : part.first_panel) = first + begin;
          (by_rows ? part.end_row : part.end_panel) = first + end;
          blocks_.empty() ? run_by_row_blocks(kernel, part) : run_by_depth_blocks(part);
        });
}

void Product::run_by_row_blocks(const Kernel<ProductShape>& kernel, ProductShape::Args args) const {
  for (const Index end = args.end_row; args.first_row < end; args.first_row = args.end_row) {
    args.end_row = std::min(end, args.first_row + most_rows_at_once_);
    kernel(args);
  }
}

// A few tiles' sums at a time go through all blocks. Not inlined, so that other products do not pay
// for its stack.
TURNPIKE_NOINLINE void Product::run_by_depth_blocks(const ProductShape::Args& args) const {
  alignas(kCacheLine) float totals[Tuning::kDeepSums];
  alignas(kCacheLine) float lost[Tuning::kDeepSums];
  const Index rows = std::min(args.end_row - args.first_row, Tuning::kDeepSums / panel_sums_);
  const Index panels =
      std::min(args.end_panel - args.first_panel, Tuning::kDeepSums / (rows * panel_sums_));
  const Index stride = panels * panel_sums_;
  const std::size_t given = kernels_.back().shape.layouts.size() - 1;
  Operand for_carrying[kLost + 1] = {};
  Operand for_last[kMaxOperands] = {};
  std::copy_n(args.operands, given, for_last);
  for_carrying[kStart] = for_last[kStart];

  ProductShape::Args part = args;
  for (part.first_row = args.first_row; part.first_row < args.end_row; part.first_row += rows) {
    part.end_row = std::min(args.end_row, part.first_row + rows);
    for (Index panel = args.first_panel; panel < args.end_panel; panel += panels) {
      part.first_panel = panel;
      part.end_panel = std::min(args.end_panel, panel + panels);
      const Index origin = -(part.first_row * stride + panel * panel_sums_);
      for_carrying[kTotals] = for_last[given] = {moved(totals, origin), stride};
      for_carrying[kLost] = {moved(lost, origin), stride};
      std::fill_n(totals, rows * stride, 0.0f);
      std::fill_n(lost, rows * stride, 0.0f);
      for (std::size_t b = 0; b < blocks_.size(); ++b) {
        const bool is_last = b + 1 == blocks_.size();
        part.x = static_cast<const float*>(moved(args.x, blocks_[b].x_offset));
        part.weights = weights_of(args.weights, b, 0);
        part.next_weights = is_last ? nullptr : weights_of(args.weights, b + 1, panel);
        part.bias = args.bias + (b == 0 ? 0 : columns());
        part.operands = is_last ? for_last : for_carrying;
        kernels_[blocks_[b].kernel](part);
      }
    }
  }
}

const void* Product::weights_of(const void* weights, std::size_t block, Index panel) const {
  return static_cast<const char*>(weights) + blocks_[block].weight_bytes_before +
         panel * kernels_[blocks_[block].kernel].shape.matrix.panel_bytes();
}

}  // namespace turnpike::detail
