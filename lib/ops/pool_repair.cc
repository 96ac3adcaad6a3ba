// A pooling sum can leave float32's range on the way to a result that fits it. The kernels do not
// check for that, as it is rare. Here such targets are found, and computed again in float64.
#include <cmath>
#include <limits>

#include "ops/pool_plan.h"

namespace turnpike::detail {
namespace {

// One value of the target tensor.
class Target {
 public:
  Target(const PoolData& plan, const PoolTensors& tensors, Index value)
      : plan_(plan), tensors_(tensors), axes_(plan.geometry.axes) {
    channel_ = value % plan.geometry.images.channels;
    image_ = value / plan.geometry.images.channels;
    for (std::size_t a = 3; a-- > 0; image_ /= axes_[a].targets()) {
      at_[a] = image_ % axes_[a].targets();
      taps_[a] = axes_[a].taps(at_[a]);
    }
  }

  [[nodiscard]] double value() const {
    if (plan_.op.reducer == Reducer::power_sum) return norm();
    double sum = 0;
    for_each_source([&](const Place& source, Index offset, Index tap) {
      if (plan_.op.reducer == Reducer::route && !is_named(offset, tap)) return;
      sum += tensors_.source[offset] / (plan_.op.reducer == Reducer::spread ? divisor(source) : 1);
    });
    return plan_.op.reducer == Reducer::sum ? sum / divisor(at_) : sum;
  }

 private:
  using Place = std::array<Index, 3>;

  // Calls body(its place, its offset in the tensor, its tap in the forward window).
  template <typename Body>
  void for_each_source(const Body& body) const {
    for (Index i = 0; i < taps_[0].count; ++i) {
      for (Index j = 0; j < taps_[1].count; ++j) {
        for (Index k = 0; k < taps_[2].count; ++k) {
          Place source = {i, j, k};
          Index position = image_;
          Index tap = 0;
          for (std::size_t a = 0; a < 3; ++a) {
            tap += (taps_[a].tap + source[a] * axes_[a].tap_step) * axes_[a].code_weight;
            source[a] = taps_[a].first + source[a] * axes_[a].source_step;
            position = position * axes_[a].sources() + source[a];
          }
          body(source, position * plan_.geometry.images.channels + channel_, tap);
        }
      }
    }
  }

  [[nodiscard]] double divisor(const Place& output) const {
    double product = 1;
    for (std::size_t a = 0; a < 3; ++a) product *= static_cast<double>(axes_[a].divisor(output[a]));
    return product;
  }

  // Whether the index of a gradient names this input.
  [[nodiscard]] bool is_named(Index offset, Index tap) const {
    const void* codes = tensors_.source_codes;
    if (plan_.op.index_bytes == 1) return static_cast<const std::uint8_t*>(codes)[offset] == tap;
    if (plan_.op.index_bytes == 4) return static_cast<const std::int32_t*>(codes)[offset] == tap;
    const Index position = (at_[0] * axes_[1].in + at_[1]) * axes_[2].in + at_[2];
    return static_cast<const std::int64_t*>(codes)[offset] ==
           plan_.index_of(plan_.first_channel(image_) + channel_, position);
  }

  // Powers of the values over the largest of them stay in range for any p.
  [[nodiscard]] double norm() const {
    const auto magnitude = [&](Index offset) -> double {
      return std::abs(tensors_.source[offset]);
    };
    double largest = 0;
    for_each_source([&](const Place&, Index offset, Index) {
      if (magnitude(offset) > largest || std::isnan(magnitude(offset))) largest = magnitude(offset);
    });
    if (largest == 0 || !std::isfinite(largest)) return largest;
    const auto p = static_cast<double>(plan_.op.power);
    double sum = 0;
    for_each_source([&](const Place&, Index offset, Index) {
      sum += std::pow(magnitude(offset) / largest, p);
    });
    return largest * std::pow(sum, 1 / p);
  }

  const PoolData& plan_;
  const PoolTensors& tensors_;
  const std::array<Window, 3>& axes_;
  Index image_;
  Index channel_;
  Place at_;
  std::array<Taps, 3> taps_;
};

}  // namespace

float least_trusted_norm(const PoolGeometry& geometry, Index p) {
  // Each power that underflows loses up to 2^-126, which must stay below the sum's last bit.
  double least_sum = 0x1p-102;
  for (const Window& w : geometry.axes) least_sum *= static_cast<double>(w.most_taps());
  return static_cast<float>(std::pow(least_sum, 1 / static_cast<double>(p)));
}

void repair(const PoolData& plan, const PoolTensors& tensors, Span values, bool left_range) {
  // A zero that needs no repair is the same after one, so no result depends on its neighbours.
  const float lowest = left_range ? 0 : std::numeric_limits<float>::min();
  const auto is_suspect = [lowest, least = plan.least_trusted](float value) {
    const float magnitude = std::abs(value);
    return int{!(magnitude <= std::numeric_limits<float>::max())} |
           (int{magnitude >= lowest} & int{magnitude < least});
  };
  // Compilers turn a loop of a fixed length, with no branch in it, into vector code.
  constexpr Index kGroup = 64;
  for (Index first = values.begin; first < values.end; first += kGroup) {
    if (first + kGroup <= values.end) {
      int suspects = 0;
      for (Index i = 0; i < kGroup; ++i) suspects |= is_suspect(tensors.target[first + i]);
      if (suspects == 0) continue;
    }
    for (Index i = first; i < std::min(first + kGroup, values.end); ++i) {
      if (is_suspect(tensors.target[i]) != 0)
        tensors.target[i] = static_cast<float>(Target(plan, tensors, i).value());
    }
  }
}

}  // namespace turnpike::detail
