#include "ops/copier.h"

#include "contract/tuning.h"

namespace turnpike::detail {
namespace {

enum class Method { nothing, rows, transpose, with_steps };

// A box as a matrix for the kernel, and the axes around that.
struct Route {
  Method method = Method::nothing;
  Extent rows = {1, 0, 0};
  Extent columns = {1, 1, 1};
  int left = 0;
  Extent axes[5];

  TURNPIKE_INLINE explicit Route(Extents box) {
    for (const Extent& axis : box) {
      if (axis.count <= 0) return;
      if (axis.count == 1) continue;
      Extent* const outer = left == 0 ? nullptr : &axes[left - 1];
      if (outer != nullptr && outer->from == axis.count * axis.from &&
          outer->to == axis.count * axis.to) {
        *outer = {outer->count * axis.count, axis.from, axis.to};
      } else {
        axes[left++] = axis;
      }
    }
    int reads = -1;  // the axes along which a side has no gaps
    int writes = -1;
    for (int i = 0; i < left; ++i) {
      if (axes[i].from == 1) reads = i;
      if (axes[i].to == 1) writes = i;
    }
    if (reads != writes && reads >= 0 && writes >= 0) {
      method = Method::transpose;
      columns = take(writes);
      rows = take(reads > writes ? reads - 1 : reads);
      return;
    }
    if (left > 0) columns = take(writes >= 0 ? writes : longest());
    if (left > 0) rows = take(longest());
    method = columns.from == 1 && columns.to == 1 ? Method::rows : Method::with_steps;
  }

  TURNPIKE_INLINE Extent take(int index) {
    const Extent taken = axes[index];
    for (--left; index < left; ++index) axes[index] = axes[index + 1];
    return taken;
  }
  // The innermost axis will do if it makes a call worthwhile, and keeps the order of the memory.
  [[nodiscard]] TURNPIKE_INLINE int longest() const {
    int found = left - 1;
    for (int i = left - 2; i >= 0 && axes[found].count * columns.count < 16 * kMaxLanes; --i)
      found = axes[i].count > axes[found].count ? i : found;
    return found;
  }
};

void copy_along(const Extent* axes, int count, const Kernel<CopyShape>& kernel,
                CopyShape::Args args) {
  const float* const from = args.from;
  float* const to = args.to;
  for (Index i = 0; i < axes->count; ++i) {
    args.from = from + i * axes->from;
    args.to = to + i * axes->to;
    count == 1 ? kernel(args) : copy_along(axes + 1, count - 1, kernel, args);
  }
}

}  // namespace

Copier::Copier(Planner& planner)
    : rows_(planner.highway_kernel(CopyShape{})),
      transpose_(planner.highway_kernel(CopyShape{.transpose = true})),
      with_steps_(planner.highway_kernel(CopyShape{.has_steps = true})) {}

void Copier::operator()(const float* from, float* to, Extents box) const {
  const Route route(box);
  if (route.method == Method::nothing) return;
  const bool transposes = route.method == Method::transpose;
  const Kernel<CopyShape>& kernel = transposes                     ? transpose_
                                    : route.method == Method::rows ? rows_
                                                                   : with_steps_;
  const CopyShape::Args args = {from,
                                transposes ? route.columns.from : route.rows.from,
                                to,
                                route.rows.to,
                                route.rows.count,
                                route.columns.count,
                                route.columns.from,
                                route.columns.to};
  route.left == 0 ? kernel(args) : copy_along(route.axes, route.left, kernel, args);
}

double Copier::cost(const Tuning& tuning, Extents box) {
  using Costs = Tuning::Convolution;
  const Route route(box);
  if (route.method == Method::nothing) return 0;
  const Index lanes = tuning.unit.lanes;
  const Extent& rows = route.rows;
  const Extent& columns = route.columns;
  const auto vectors = [&](const Extent& across, const Extent& along, Index width) {
    return static_cast<double>(across.count) * static_cast<double>(ceil_div(along.count, width));
  };
  double each = vectors(rows, columns, 1) * Costs::kCopiedValue;
  if (route.method == Method::rows) {
    each = vectors(rows, columns, lanes) * Costs::kCopiedVector;
  } else if (route.method == Method::with_steps) {
    if (columns.from == 2 && columns.to == 1 && columns.count > lanes)
      each = vectors(rows, columns, lanes) * Costs::kTransposedVector;
  } else if (rows.count >= 4 && columns.count >= 4) {
    const auto [shorter, longer] = std::minmax(rows.count, columns.count);
    each = vectors({round_up(shorter, 4), 0, 0}, {longer, 0, 0}, longer >= lanes ? lanes : 4) *
           Costs::kTransposedVector;
  } else if ((columns.from == rows.count && columns.count >= lanes) ||
             (rows.to == columns.count && rows.count >= lanes)) {
    each = vectors(rows, columns, 1) / static_cast<double>(lanes) * Costs::kTransposedVector;
  }
  if (route.method != Method::transpose)
    each += static_cast<double>(rows.count) * Costs::kCopiedRow;
  each += Costs::kCall / 2;
  for (int i = 0; i < route.left; ++i) each *= static_cast<double>(route.axes[i].count);
  return each + Costs::kCall;
}

}  // namespace turnpike::detail
