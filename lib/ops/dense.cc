#include "turnpike/dense.h"

#include "ops/dense_layer.h"

namespace turnpike {
namespace {

using namespace detail;

// A buffer of strided rows may end anywhere before the end of one row more.
template <typename T>
TURNPIKE_INLINE Buffer strided_buffer(const char* name, std::span<T> values, Index rows,
                                      Index width, Index stride) {
  if (stride == width || (stride != 0 && rows > std::numeric_limits<Index>::max() / 2 / stride))
    return buffer(name, values, rows, stride);
  const Index least = rows == 0 ? 0 : (rows - 1) * stride + width;
  const Index most = std::max(least, rows * stride + width - 1);
  return buffer(name, values, 1, std::clamp<Index>(std::ssize(values), least, most));
}

}  // namespace

Result<Dense> Dense::create(const DenseDesc& desc, const DenseWeights& weights,
                            const Options& options) noexcept {
  return plan_of_layer<Dense, DenseLayer>(options, desc, weights);
}

Status Dense::run(std::span<const float> x, std::span<float> y) const noexcept {
  const auto& layer = layer_of<DenseLayer>(*data_);
  const auto [k, n, x_stride, y_stride] = layer.sizes();
  if (n == 0) return run_checked([] {}, buffer("y", y, 1, y_stride == 0 ? 0 : std::ssize(y)));
  Index rows = items_in(y, y_stride);
  if (y_stride != n && rows > 1 && std::ssize(y) < (rows - 1) * y_stride + n) --rows;
  return check_and_run(layer, rows, strided_buffer("y", y, rows, n, y_stride),
                       strided_buffer("x", x, rows, k, x_stride));
}

}  // namespace turnpike
