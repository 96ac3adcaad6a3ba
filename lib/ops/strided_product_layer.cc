#include "ops/strided_product_layer.h"

namespace turnpike::detail {
namespace {

constexpr int kX = 1;
constexpr int kWeights = 2;
// Operand i of the epilogue, after the sums, is operand i + kSkipped of the call.
constexpr int kSkipped = 2;

}  // namespace

StridedProductLayer::StridedProductLayer(Planner& planner, std::string name,
                                         const ProductDesc& desc, Walk walk, WeightStorage storage,
                                         const Product::Columns& columns)
    : walk_(std::move(walk)),
      operands_(static_cast<int>(desc.layouts.size())),
      has_weights_(columns),
      executor_(planner.executor()),
      product_(planner, desc, "weights", has_weights_ ? storage : WeightStorage::f32, columns),
      copy_(planner),
      name_(std::move(name)) {}

void StridedProductLayer::run(const Call& call) const noexcept {
  const Offsets& strides = walk_.row_strides;
  Operand operands[kMostOperands - kSkipped];
  for (const Offsets& run : walk_.runs) {
    operands[kResult] = {call.input(0) + run[0], strides[0]};
    for (int i = kSums + 1; i < operands_; ++i)
      operands[i] = {call.input(i + kSkipped) + run[i + kSkipped], strides[i + kSkipped]};
    const float* const x = call.input(kX) + run[kX];
    Product::Selection selection = {.group = run[kWeights]};
    if (!has_weights_) {
      selection = {.weights = call.input(kWeights) + run[kWeights]};
      if (walk_.packs && (&run == walk_.runs.data() || run[kWeights] != (&run)[-1][kWeights])) {
        product_.lay_out(copy_, selection.weights, walk_.depth_stride, walk_.output_stride,
                         call.scratch);
      }
      if (walk_.packs) selection.weights = call.scratch;
    }
    if (has_weights_ && selection.group == 0) {
      product_.run(executor_, x, strides[kX], walk_.rows, operands);
    } else {
      product_.run(executor_, x, strides[kX], walk_.rows, operands, selection);
    }
  }
}

}  // namespace turnpike::detail
