// Cuts each job down to the box of its result that later jobs read, and drops those that no one
// reads. So a spectrum of which a model keeps some bins, or a convolution of which it keeps the
// last column, is computed only there.
#include <algorithm>

#include "graph/tensors/passes.h"

namespace turnpike::detail::tensors {
namespace {

using Box = std::vector<Span>;

Box box_of(const Store& store, const Access& access) {
  if (std::optional<Box> box = box_within(store.sizes, access)) return *std::move(box);
  Box whole;
  for (const Index size : store.sizes) whole.push_back({0, size});
  return whole;
}

// Returns whether anything is left.
bool cut(Job& job, const Store& store, const Box& wanted) {
  const Box written = box_of(store, job.accesses[0]);
  Index unit = 1;
  for (std::size_t d = wanted.size(); d-- > 0; unit *= store.sizes[d]) {
    const Span both = {std::max(wanted[d].begin, written[d].begin),
                       std::min(wanted[d].end, written[d].end)};
    if (both.size() <= 0) return false;
    const std::vector<Axis>& axes = job.accesses[0].axes;
    const Index a = std::ranges::find(axes, Axis{written[d].size(), unit}) - axes.begin();
    if (a == std::ssize(axes)) continue;
    for (Access& access : job.accesses)
      access = sliced(access, a, both.begin - written[d].begin, both.size());
  }
  return true;
}

}  // namespace

void trim(Schedule& schedule, const Tuning& tuning) {
  std::vector<std::optional<Box>> wanted(schedule.stores.size());
  for (std::size_t j = schedule.jobs.size(); j-- > 1;) {
    Job& job = schedule.jobs[j];
    if (!job.is_fixed()) {
      const int result = job.accesses[0].store;
      const std::optional<Box>& box = wanted[result];
      Job part = job;
      if (!box || !cut(part, schedule.stores[result], *box)) {
        job.accesses.clear();
      } else if (part.accesses[0] != job.accesses[0] && cost_of(schedule, part, tuning) != kNever) {
        // A cut through a table can leave one that no loops follow.
        job = std::move(part);
      }
    }
    // A fixed job may read what it overwrites.
    for (std::size_t i = job.is_fixed() ? 0 : 1; i < job.accesses.size(); ++i) {
      const Access& access = job.accesses[i];
      if (schedule.is_constant(access) || count_of(access.shape()) == 0) continue;
      const Box read = box_of(schedule.stores[access.store], access);
      Box all = wanted[access.store].value_or(read);
      for (std::size_t d = 0; d < all.size(); ++d)
        all[d] = {std::min(all[d].begin, read[d].begin), std::max(all[d].end, read[d].end)};
      wanted[access.store] = std::move(all);
    }
  }
  schedule.drop_empty_jobs();
}

}  // namespace turnpike::detail::tensors
