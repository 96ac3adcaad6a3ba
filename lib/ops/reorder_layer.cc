#include "ops/reorder_layer.h"

#include "runtime/validation.h"

namespace turnpike::detail {

ReorderLayer::ReorderLayer(Planner& planner, const ReorderDesc& desc) : channels_(desc.channels) {
  check_dimension("channels", desc.channels);
  require(desc.plane_size >= 0, {"plane_size: got ", desc.plane_size, ", expected at least 0"});
  const auto side = [&](const char* field, Layout layout) -> Side {
    check_enum(field, layout, Layout::blocked16);
    const Images images = images_of(layout, desc.channels);
    return {images, desc.plane_size,
            checked_count("the tensor", {images.per_item, images.channels, desc.plane_size})};
  };
  from_ = side("from", desc.from);
  to_ = side("to", desc.to);
  kernel_ = planner.kernel(CopyShape{from_.is_planar() != to_.is_planar()});
}

std::string ReorderLayer::name() const {
  return "reorder " + std::to_string(channels_) + "x" + std::to_string(to_.plane);
}

void ReorderLayer::run(const Call& call) const noexcept {
  const Index plane = to_.plane;
  const Index block = to_.images.channels;
  // Channels that lie at even distances on both sides.
  Index group = channels_;
  for (const Side& side : {from_, to_}) {
    if (!side.is_planar() && side.images.per_item > 1)
      group = std::min(group, side.images.channels);
  }
  for (Index item = 0; item < call.count; ++item) {
    if (channels_ % block != 0)
      std::fill_n(call.output(1) + to_.offset(item, channels_ / block * block), block * plane,
                  0.0f);
    for (Index channel = 0; channel < channels_; channel += group) {
      const Index count = std::min(group, channels_ - channel);
      kernel_({call.input(0) + from_.offset(item, channel), from_.stride(),
               call.output(1) + to_.offset(item, channel), to_.stride(),
               to_.is_planar() ? count : plane, to_.is_planar() ? plane : count});
    }
  }
}

}  // namespace turnpike::detail
