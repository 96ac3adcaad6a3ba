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
      packs_(!columns),
      executor_(planner.executor()),
      product_(planner, desc, "weights", packs_ ? WeightStorage::f32 : storage, columns),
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
    if (!packs_ && run[kWeights] == 0) {
      product_.run(executor_, x, strides[kX], walk_.rows, operands);
      continue;
    }
    if (packs_ && (&run == walk_.runs.data() || run[kWeights] != (&run)[-1][kWeights])) {
      product_.lay_out(copy_, call.input(kWeights) + run[kWeights], walk_.depth_stride,
                       walk_.output_stride, call.scratch);
    }
    product_.run(executor_, x, strides[kX], walk_.rows, operands,
                 {.group = packs_ ? 0 : run[kWeights], .weights = packs_ ? call.scratch : nullptr});
  }
}

}  // namespace turnpike::detail
