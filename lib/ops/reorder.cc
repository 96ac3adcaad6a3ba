// Conversion between layouts.
#include "ops/pool_geometry.h"
#include "runtime/buffers.h"
#include "runtime/planner.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

struct Side {
  Images images;
  Index plane;
  Index item_values;

  [[nodiscard]] bool is_planar() const { return images.channels == 1; }
  [[nodiscard]] Index offset(Index item, Index channel) const {
    return item * item_values + channel / images.channels * images.channels * plane +
           channel % images.channels;
  }
  // Between the rows of a group of channels, which are its planes or its positions.
  [[nodiscard]] Index stride() const { return is_planar() ? plane : images.channels; }
};

struct ReorderData : PlanData {
  Index channels = 0;
  Side from = {};
  Side to = {};
  Kernel<CopyShape> kernel;
};

void reorder_item(const ReorderData& plan, const float* x, float* y, Index item) {
  const Index plane = plan.to.plane;
  // Channels that lie at even distances on both sides.
  Index group = plan.channels;
  for (const Side& side : {plan.from, plan.to}) {
    if (!side.is_planar() && side.images.per_item > 1)
      group = std::min(group, side.images.channels);
  }
  const Index block = plan.to.images.channels;
  if (plan.channels % block != 0)
    std::fill_n(y + plan.to.offset(item, plan.channels / block * block), block * plane, 0.0f);
  for (Index channel = 0; channel < plan.channels; channel += group) {
    const Index count = std::min(group, plan.channels - channel);
    plan.kernel({x + plan.from.offset(item, channel), plan.from.stride(),
                 y + plan.to.offset(item, channel), plan.to.stride(),
                 plan.to.is_planar() ? count : plane, plan.to.is_planar() ? plane : count});
  }
}

}  // namespace

Result<Reorder> Reorder::create(const ReorderDesc& desc, const Options& options) noexcept {
  return make_plan<Reorder, ReorderData>(options, [&](Planner& planner, ReorderData& plan) {
    check_dimension("channels", desc.channels);
    require(desc.plane_size >= 0, {"plane_size: got ", desc.plane_size, ", expected at least 0"});
    const auto side = [&](const char* field, Layout layout) -> Side {
      check_enum(field, layout, Layout::blocked16);
      const Images images = images_of(layout, desc.channels);
      return {images, desc.plane_size,
              checked_count("the tensor", {images.per_item, images.channels, desc.plane_size})};
    };
    plan.channels = desc.channels;
    plan.from = side("from", desc.from);
    plan.to = side("to", desc.to);
    plan.kernel = planner.kernel(CopyShape{plan.from.is_planar() != plan.to.is_planar()});
    return "reorder " + std::to_string(desc.channels) + "x" + std::to_string(desc.plane_size);
  });
}

Status Reorder::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& plan = static_cast<const ReorderData&>(*data_);
  const Index batch = items_in(x, plan.from.item_values);
  return run_checked(
      [&] {
        for (Index item = 0; item < batch; ++item) reorder_item(plan, x.data(), y.data(), item);
      },
      buffer("x", x, batch, plan.from.item_values), buffer("y", y, batch, plan.to.item_values));
}

}  // namespace turnpike
