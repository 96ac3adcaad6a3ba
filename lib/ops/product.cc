#include "ops/product.h"

#include <bit>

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

// As many values of the depth as fit beside the outputs in a vector.
int fold_for(const ProductDesc& desc, int lanes) {
  if (desc.orientation != Orientation::outputs || desc.gates != 1 || desc.x_step != 1 ||
      desc.started_gates != 0 || desc.interleaved_chains != 1 || desc.outputs > lanes)
    return 1;
  int fold = lanes / static_cast<int>(std::bit_ceil(static_cast<unsigned>(desc.outputs)));
  // Only the last tap may leave values over, and the step that takes them must fit into it.
  const auto suits = [&](const Tap& tap) {
    return &tap == &desc.taps.back() ? tap.run >= fold : tap.run % fold == 0;
  };
  while (fold > 1 && !std::ranges::all_of(desc.taps, suits)) fold /= 2;
  return fold;
}

Matrix matrix_for(const Tuning& tuning, const ProductDesc& desc, WeightStorage storage) {
  const bool by_positions = desc.orientation == Orientation::positions;
  Matrix matrix = {.lanes = by_positions ? 1 : tuning.unit.lanes,
                   .fold = fold_for(desc, tuning.unit.lanes)};
  for (const Tap& tap : desc.taps) matrix.depth += ceil_div(tap.run, matrix.fold);
  matrix.vectors = ceil_div(desc.outputs, matrix.lanes) * desc.gates;
  // A panel holds whole blocks.
  const int widest = tuning.panel_vectors(matrix.depth, matrix.vectors, by_positions);
  matrix.panel_vectors = static_cast<int>(
      std::min<Index>(matrix.vectors, std::max(1, widest / desc.gates) * desc.gates));
  // Narrow layers have few weights, and nothing widens one as it is broadcast.
  matrix.storage = by_positions || matrix.fold > 1 ? WeightStorage::f32 : storage;
  return matrix;
}

void set_epilogue(ProductShape& shape, Program program, std::vector<OperandLayout> layouts,
                  int gates, Index lanes) {
  shape.epilogue = std::move(program);
  shape.layouts = std::move(layouts);
  shape.gates = gates;
  shape.blocks = shape.matrix.vectors / gates;
  shape.panel_blocks = shape.matrix.panel_vectors / gates;
  shape.blocks_adjoin = gates == 1;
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
    : matrix_(matrix_for(planner.tuning(), desc, storage)), panels_(matrix_.panels()) {
  const Tuning& tuning = planner.tuning();
  const Index lanes = tuning.unit.lanes;
  const int fold = matrix_.fold;
  checked_count(name, {matrix_.depth, matrix_.columns()});
  weights_ = AlignedBuffer(ceil_div(weight_bytes(), kFloatBytes));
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
  const WeightSource source = {
      name, storage, [&](Index column) {
        const Index vector = column / matrix_.lanes;
        const Index output = vector / desc.gates * matrix_.lanes + column % matrix_.lanes;
        return output < desc.outputs ? columns(static_cast<int>(vector % desc.gates), output)
                                     : Column{};
      }};
  bias_ = AlignedBuffer(checked_count(name, {is_deep ? 2 : 1, matrix_.columns()}));
  for (Index j = 0; j < matrix_.columns(); j += fold)
    bias_.data()[j] = source.column(j / fold).bias;

  ProductShape whole = shape_for(tuning, desc, matrix_);
  whole.streams_weights = tuning.streams(weight_bytes());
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
    pack(source, shape.matrix, depths, shape.tail_values != 0 ? fold - shape.tail_values : 0,
         reinterpret_cast<char*>(weights_.data()) + bytes_before);
    if (kernels_.empty() || kernels_.back().shape != shape)
      kernels_.push_back(planner.kernel(shape));
    if (is_deep) blocks_.push_back({block.x_offset - x_offset_, bytes_before, kernels_.size() - 1});
    bytes_before += shape.matrix.depth * matrix_.columns() * matrix_.value_bytes();
    whole.started_vectors = 0;
  }
}

void Product::run_in_parts(const Executor& executor, const ProductShape::Args& args) const {
  // Threads share the longer side, so that each reads only its part of the larger operand.
  const bool by_rows = args.end_row >= columns() || panels_ == 1;
  const Index pieces = by_rows ? args.end_row : panels_;
  split(executor, task_count(executor, pieces, work(args.end_row)), pieces,
        [&](Index begin, Index end) {
          ProductShape::Args part = args;
          (by_rows ? part.first_row : part.first_panel) = begin;
          (by_rows ? part.end_row : part.end_panel) = end;
          blocks_.empty() ? run_by_row_blocks(part) : run_by_depth_blocks(part);
        });
}

void Product::run_by_row_blocks(ProductShape::Args args) const {
  for (const Index end = args.end_row; args.first_row < end; args.first_row = args.end_row) {
    args.end_row = std::min(end, args.first_row + most_rows_at_once_);
    kernels_.front()(args);
  }
}

// A few tiles' sums at a time go through all blocks. Not inlined, so that other products do not pay
// for its stack.
[[gnu::noinline]] void Product::run_by_depth_blocks(const ProductShape::Args& args) const {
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
        part.x = args.x + blocks_[b].x_offset;
        part.weights = weights_of(b, 0);
        part.next_weights = is_last ? nullptr : weights_of(b + 1, panel);
        part.bias = args.bias + (b == 0 ? 0 : columns());
        part.operands = is_last ? for_last : for_carrying;
        kernels_[blocks_[b].kernel](part);
      }
    }
  }
}

const void* Product::weights_of(std::size_t block, Index panel) const {
  return reinterpret_cast<const char*>(weights_.data()) + blocks_[block].weight_bytes_before +
         panel * kernels_[blocks_[block].kernel].shape.matrix.panel_bytes();
}

}  // namespace turnpike::detail
