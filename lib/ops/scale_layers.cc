#include "ops/scale_layers.h"

#include "ops/map_layer.h"
#include "ops/trace.h"
#include "runtime/validation.h"

namespace turnpike::detail {

StridedScaleLayer::StridedScaleLayer(Planner& planner, const StridedScaleDesc& desc) {
  check_dimension("size", desc.size);
  check_dimension("stride", desc.stride, 1);
  kernel_ = planner.kernel(RowShape{RowOp::strided_scale, desc.size, desc.stride});
}

std::string StridedScaleLayer::name() const {
  const Index stride = kernel_.shape.stride;
  return "strided_scale " + std::to_string(size()) +
         (stride > 1 ? " by " + std::to_string(stride) : "");
}

ChannelScaleLayer::ChannelScaleLayer(Planner& planner, const ChannelScaleDesc& desc) : desc_(desc) {
  check_enum("layout", desc.layout, Layout::blocked16);
  check_dimension("channels", desc.channels);
  require(desc.plane_size >= 0, {"plane_size: got ", desc.plane_size, ", expected at least 0"});
  images_ = images_of(desc.layout, desc.channels);
  item_values_ = checked_count("the tensor", {images_.per_item, images_.channels, desc.plane_size});
  // A row is a plane, with one scale; or a position, and all positions share a row of scales.
  const bool is_planar = images_.channels == 1;
  const Index size = is_planar ? desc.plane_size : images_.channels;
  const tracing::ElementwiseRecipe recipe = {is_planar ? ElementwiseOp::scale : ElementwiseOp::mul};
  kernel_ = planner.kernel(map_shape(
      trace(recipe), size, {per_row(size), per_row(size), is_planar ? per_row(1) : shared()}));
}

std::string ChannelScaleLayer::name() const {
  return "channel scale " + std::to_string(channels()) + "x" + std::to_string(desc_.plane_size);
}

void ChannelScaleLayer::run(const Call& call) const noexcept {
  if (item_values_ == 0) return;
  const float* scales = call.input(0);
  const float* x = call.input(1);
  float* y = call.output(2);
  const auto scale_rows = [&](const float* factors, Index rows) {
    const void* const operands[] = {y, x, factors};
    kernel_({operands, rows, kernel_.shape.size, kernel_.shape.strides.data()});
  };
  const Index block = images_.channels;
  if (block == 1) return scale_rows(scales, call.count * channels());
  const Index image = block * desc_.plane_size;
  for (Index item = 0; item < call.count; ++item) {
    for (Index channel = 0; channel < channels(); channel += block, x += image, y += image) {
      const float* factors = scales + item * channels() + channel;
      // The channels that fill up a last block are multiplied by 0.
      float padded[kMaxLanes] = {};
      if (channel + block > channels()) {
        std::copy_n(factors, channels() - channel, padded);
        factors = padded;
      }
      scale_rows(factors, desc_.plane_size);
    }
  }
}

}  // namespace turnpike::detail
