#include "ops/copy_layers.h"

#include <cstring>

namespace turnpike::detail {
namespace {

constexpr std::size_t kBoxAxes = 5;

// The axis along which the source has no gaps has to be among those of the box.
std::vector<Extent> arranged(std::vector<Extent> axes) {
  axes.resize(std::max(axes.size(), kBoxAxes), {1, 0, 0});
  const auto reads = std::ranges::find(axes, 1, &Extent::from);
  if (reads != axes.end() && reads >= axes.begin() + kBoxAxes) std::swap(*reads, axes[1]);
  return axes;
}

}  // namespace

BoxCopyLayer::BoxCopyLayer(Planner& planner, std::string name, std::vector<Extent> axes)
    : name_(std::move(name)), axes_(arranged(std::move(axes))), copy_(planner) {}

double BoxCopyLayer::cost(const Tuning& tuning, std::vector<Extent> axes) {
  axes = arranged(std::move(axes));
  double cost = Copier::cost(tuning, {axes[4], axes[3], axes[2], axes[1], axes[0]});
  for (std::size_t a = kBoxAxes; a < axes.size(); ++a) cost *= static_cast<double>(axes[a].count);
  return cost;
}

void BoxCopyLayer::walk(const float* from, float* to, std::size_t axes) const {
  if (axes == kBoxAxes) return copy_(from, to, {axes_[4], axes_[3], axes_[2], axes_[1], axes_[0]});
  const Extent& outer = axes_[axes - 1];
  for (Index i = 0; i < outer.count; ++i) walk(from + i * outer.from, to + i * outer.to, axes - 1);
}

void ListCopyLayer::run(const Call& call) const noexcept {
  const auto copy = [&](Index floats) {
    for (const Places& start : starts_) {
      float* const to = call.output(0) + start.to;
      const float* const from = call.input(1) + start.from;
      for (const Places& at : list_) std::memcpy(to + at.to, from + at.from, floats * kFloatBytes);
    }
  };
  floats_ == 1 ? copy(1) : copy(floats_);
}

}  // namespace turnpike::detail
