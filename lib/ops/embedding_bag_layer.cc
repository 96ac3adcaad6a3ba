#include "ops/embedding_bag_layer.h"

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

constexpr Index kLineFloats = kCacheLine / kFloatBytes;

TURNPIKE_INLINE void prefetch(const float* row, Index width) {
  for (Index i = 0; i < width; i += kLineFloats) prefetch_to<CacheLevel::l2>(row + i);
  prefetch_to<CacheLevel::l2>(row + width - 1);
}

}  // namespace

EmbeddingBagLayer::EmbeddingBagLayer(Planner& planner, const EmbeddingBagDesc& desc) {
  constexpr RowOp kOps[] = {RowOp::sum, RowOp::mean, RowOp::max};
  check_enum("kind", desc.kind, EmbeddingBagKind::max);
  check_dimension("width", desc.width, 1);
  ColumnShape shape = {.op = kOps[static_cast<int>(desc.kind)],
                       .width = desc.width,
                       .row_stride = desc.width,
                       .index_stride = 1};
  cached_rows_ = planner.tuning().caches.l2 / kFloatBytes / desc.width;
  plain_ = planner.kernel(shape);
  shape.weighted = true;
  if (shape.op == RowOp::sum) weighted_ = planner.kernel(shape);
}

std::string EmbeddingBagLayer::name() const {
  const RowOp op = plain_.shape.op;
  return (op == RowOp::sum   ? "embedding bag sum "
          : op == RowOp::max ? "embedding bag max "
                             : "embedding bag mean ") +
         std::to_string(width());
}

void EmbeddingBagLayer::run(const Call& call) const noexcept {
  const auto* indices = call.input<std::int64_t>(1);
  const auto* offsets = call.input<std::int64_t>(2);
  const float* weights = call.input(3);
  const Sizes sizes = *call.input<Sizes>(5);
  const Kernel<ColumnShape>& kernel = weights != nullptr ? weighted_ : plain_;
  const Index ahead =
      sizes.table_rows > cached_rows_ ? Tuning::kLinesAhead * kLineFloats / width() : 0;
  Index fetched = 0;
  float checksum = 0;
  ColumnShape::Args args = {
      .x = call.input(0), .indices = nullptr, .out = nullptr, .rows = 0, .checksum = &checksum};
  for (Index bag = 0; bag < call.count; ++bag) {
    const Index begin = offsets[bag];
    const Index end = bag + 1 < call.count ? offsets[bag + 1] : sizes.indices;
    float* out = call.output(4) + bag * width();
    if (begin == end) {
      std::fill_n(out, width(), 0.0f);
      continue;
    }
    for (fetched = std::max(fetched, end); fetched < std::min(end + ahead, sizes.indices);
         ++fetched)
      prefetch(args.x + indices[fetched] * width(), width());
    args.indices = indices + begin;
    args.out = out;
    args.rows = end - begin;
    if (weights != nullptr) args.weights = weights + begin;
    if (kernel.shape.op == RowOp::mean) set_divisor(args, static_cast<float>(args.rows), true);
    kernel(args);
    if (!std::isfinite(checksum)) [[unlikely]]
      repair_columns(kernel.shape, args);
  }
}

}  // namespace turnpike::detail
