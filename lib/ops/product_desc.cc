#include "ops/product_desc.h"

#include <bit>
#include <numeric>

#include "ops/trace.h"

namespace turnpike::detail {
namespace {

// As many values of the depth as fit beside the outputs in a vector.
int fold_for(const ProductDesc& desc, int lanes) {
  if (desc.orientation != Orientation::outputs || desc.gates != 1 || desc.x_step != 1 ||
      desc.started_gates != 0 || desc.interleaved_chains != 1 || desc.x_per_vector != 0 ||
      desc.outputs > lanes || !desc.may_fold)
    return 1;
  int fold = lanes / static_cast<int>(std::bit_ceil(static_cast<unsigned>(desc.outputs)));
  // Only the last tap may leave values over, and the step that takes them must fit into it.
  const auto suits = [&](const Tap& tap) {
    return &tap == &desc.taps.back() ? tap.run >= fold : tap.run % fold == 0;
  };
  while (fold > 1 && !std::ranges::all_of(desc.taps, suits)) fold /= 2;
  for (const Subset& subset : desc.subsets) {
    for (const Span& span : subset.spans)
      fold = static_cast<int>(std::gcd(fold, std::gcd(span.begin, span.end)));
  }
  return fold;
}

}  // namespace

Matrix matrix_for(const Tuning& tuning, const ProductDesc& desc, WeightStorage storage) {
  const bool by_positions = desc.orientation == Orientation::positions;
  Matrix matrix = {.lanes = by_positions ? 1 : tuning.unit.lanes,
                   .fold = fold_for(desc, tuning.unit.lanes)};
  for (const Tap& tap : desc.taps) matrix.depth += ceil_div(tap.run, matrix.fold);
  matrix.vectors = ceil_div(desc.outputs, matrix.lanes) * desc.gates;
  // A panel holds whole blocks.
  const bool is_depthwise = desc.x_per_vector != 0;
  const int widest = is_depthwise
                         ? kDepthwiseVectors
                         : tuning.panel_vectors(matrix.depth, matrix.vectors, by_positions);
  matrix.panel_vectors = static_cast<int>(
      std::min<Index>(matrix.vectors, std::max(1, widest / desc.gates) * desc.gates));
  // Narrow and depthwise layers have few weights, and nothing widens one as it is broadcast.
  matrix.storage = by_positions || is_depthwise || matrix.fold > 1 ? WeightStorage::f32 : storage;
  return matrix;
}

int steps_per_row(const ProductDesc& desc, Index x_stride) {
  if (desc.x_per_vector == 0 || desc.orientation != Orientation::outputs) return 0;
  for (const int steps : {1, 2}) {
    if (x_stride == steps * desc.x_step && desc.taps[0].run > steps) return steps;
  }
  return 0;
}

double product_cost(const Tuning& tuning, const ProductDesc& desc, Index rows) {
  using Costs = Tuning::Convolution;
  const Matrix matrix = matrix_for(tuning, desc, WeightStorage::f32);
  const bool by_positions = desc.orientation == Orientation::positions;
  const auto depth = static_cast<double>(matrix.depth);
  const double bytes = depth * static_cast<double>(matrix.columns() * kFloatBytes);
  const double x_load = by_positions                                ? Costs::kUnalignedLoad
                        : matrix.fold > 1 || desc.x_per_vector != 0 ? 1
                                                                    : Costs::kBroadcast;
  const double weight_load =
      by_positions ? Costs::kBroadcast
      : depth * matrix.panel_vectors * static_cast<double>(matrix.vector_bytes()) >
              static_cast<double>(tuning.caches.l1)
          ? Costs::kLoadFromL2
          : 1;
  const int slide = steps_per_row(desc, desc.x_stride);
  const double loaded_share = slide == 0 ? 1 : (slide + 0.5) / Tuning::kHighwaySlidingSteps;
  const auto tile = [&](Index height, Index vectors) {
    const auto sums = static_cast<double>(height * vectors);
    const double loads =
        (desc.x_per_vector != 0 ? sums * loaded_share : static_cast<double>(height)) * x_load +
        static_cast<double>(vectors) * weight_load;
    const double ending = sums * Costs::kSum * (matrix.fold > 1 ? 2 : 1);
    return sums == 0 ? 0 : depth * std::max({sums, loads, Costs::kLatency}) + ending + Costs::kTile;
  };
  const Index most_rows = matrix.fold > 1 ? Tuning::kFoldedRows
                                          : Tuning::tile_rows(tuning.unit.registers,
                                                              matrix.panel_vectors, by_positions);
  const auto panel = [&](Index vectors) {
    const Index whole = rows / most_rows;
    return static_cast<double>(whole) * tile(most_rows, vectors) + tile(rows % most_rows, vectors);
  };
  const Index whole = matrix.vectors / matrix.panel_vectors;
  const double fetching = bytes > static_cast<double>(tuning.caches.l2)
                              ? bytes / kCacheLine * Costs::kLineFromBeyondL2
                              : 0;
  return Costs::kCall + fetching + static_cast<double>(whole) * panel(matrix.panel_vectors) +
         panel(matrix.vectors % matrix.panel_vectors);
}

Program epilogue_for(const Function& activation, bool accumulate) {
  using namespace tracing;
  // These are elementwise ops too, for which Highway has compiled loops.
  constexpr std::pair<ActivationKind, ElementwiseOp> kPlain[] = {
      {ActivationKind::identity, ElementwiseOp::identity},
      {ActivationKind::relu, ElementwiseOp::relu},
      {ActivationKind::sigmoid, ElementwiseOp::sigmoid},
      {ActivationKind::tanh, ElementwiseOp::tanh}};
  for (const auto& [kind, op] : kPlain) {
    if (kind == activation.kind && !accumulate) return trace(ElementwiseRecipe{op});
  }
  return trace([&](Tracer& io) {
    Value y = io.load(kSums);
    if (activation.kind != ActivationKind::identity) y = activate(activation, y);
    io.store(kResult, accumulate ? y + io.load(kResult) : y);
  });
}

}  // namespace turnpike::detail
