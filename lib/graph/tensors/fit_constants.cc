#include <algorithm>

#include "graph/tensors/passes.h"

namespace turnpike::detail::tensors {
namespace {

// A new constant with the values of the access. It lies in this order, and stands still only along
// the axes that have a size of 1 in `kept`.
Access laid_out(Schedule& schedule, const Access& access, const Shape& kept, const Indices& order) {
  Access part = access;
  for (std::size_t a = 0; a < kept.size(); ++a) part.axes[a].size = kept[a];
  const Store old = schedule.stores[access.store];
  Values values;
  for (const Index offset : offsets_of(transposed(part, order))) {
    old.type == Type::int64 ? values.integers.push_back(old.constant->integers[offset])
                            : values.floats.push_back(old.constant->floats[offset]);
  }
  const Access fitted = schedule.add_store(old.type, kept, order);
  schedule.stores.back().constant = std::make_shared<Values>(std::move(values));
  return expanded(fitted, access.shape());
}

bool has_table(const Access& access) {
  return std::ranges::any_of(access.axes, [](const Axis& axis) { return axis.table != nullptr; });
}

}  // namespace

void fit_constants(Schedule& schedule, const Tuning& tuning) {
  for (Job& job : schedule.jobs) {
    if (job.is_fixed() || job.is_copy() || job.accesses[0].axes.empty()) continue;
    const Access& result = job.accesses[0];
    const bool is_product = job.kind == Job::Kind::product;
    const Indices order = is_product ? range(0, std::ssize(result.axes)) : order_of(result);
    for (std::size_t i = job.first_leaf(); i < job.accesses.size(); ++i) {
      Access& leaf = job.accesses[i];
      if (!schedule.is_constant(leaf)) continue;
      Shape kept;
      for (const Axis& axis : leaf.axes) kept.push_back(axis.is_still() ? 1 : axis.size);
      const Axis& inner = leaf.axes[order.back()];
      const bool repeats = !is_product && count_of(kept) > 1 && kept != leaf.shape() &&
                           inner.size % tuning.unit.lanes != 0 &&
                           count_of(leaf.shape()) <= Tuning::Networks::kMostRepeatedValues;
      const bool fits = inner.is_adjacent() || (!is_product && inner.is_still());
      if (fits && !repeats && !has_table(leaf)) continue;
      if (is_product) kept.back() = inner.size;
      leaf = laid_out(schedule, leaf, repeats ? leaf.shape() : kept, order);
    }
  }
}

}  // namespace turnpike::detail::tensors
