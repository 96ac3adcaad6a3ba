#include "graph/tensors/jobs.h"

#include <algorithm>

namespace turnpike::detail::tensors {

Job Job::formula(Access result, Expression expression) {
  expression.leaves.insert(expression.leaves.begin(), std::move(result));
  return {Kind::formula, std::move(expression.leaves), std::move(expression.operations)};
}

void no_layer_for(const Job& job) {
  fail(ErrorCode::unsupported, {"no kernel can follow the layout of a tensor of ",
                                to_text(job.accesses[0].shape()).c_str()});
}

Access Schedule::add_store(Type type, const Shape& shape, const Indices& order) {
  Store store = {type, {}};
  for (const Index axis : order) {
    if (shape[axis] != 1) store.sizes.push_back(shape[axis]);
  }
  stores.push_back(std::move(store));
  return dense(static_cast<int>(stores.size()) - 1, shape, order);
}

bool Schedule::has_integers(const Job& job) const {
  return std::ranges::any_of(
      job.accesses, [&](const Access& access) { return stores[access.store].type == Type::int64; });
}

std::vector<std::vector<int>> Schedule::users() const {
  std::vector<std::vector<int>> all(stores.size());
  for (int j = 0; j < std::ssize(jobs); ++j) {
    for (const Access& access : jobs[j].accesses) {
      std::vector<int>& own = all[access.store];
      if (own.empty() || own.back() != j) own.push_back(j);
    }
  }
  return all;
}

void Schedule::drop_empty_jobs() {
  jobs.erase(std::remove_if(jobs.begin() + 1, jobs.end() - 1,
                            [](const Job& job) { return job.accesses.empty(); }),
             jobs.end() - 1);
}

}  // namespace turnpike::detail::tensors
