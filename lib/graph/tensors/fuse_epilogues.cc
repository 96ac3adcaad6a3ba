// A formula that is the only reader of a product runs on its sums, if that is cheaper.
#include <algorithm>

#include "graph/tensors/passes.h"
#include "ops/strided_product_layer.h"

namespace turnpike::detail::tensors {
namespace {

std::optional<Job> fused(const Schedule& schedule, const Job& product, const Job& formula) {
  const Access& sums = product.accesses[0];
  const std::vector<Access>& operands = formula.accesses;
  if (std::ranges::count(operands, sums.store, &Access::store) != 1) return {};
  const auto key = std::ranges::find(operands, sums.store, &Access::store);
  // The formula's accesses, along the product's axes.
  std::vector<Access> moved;
  for (const Access& operand : operands) {
    const auto move = Move::of(*key, operand, count_of(schedule.stores[sums.store].sizes));
    std::optional<Access> access = move ? move->follow(sums) : std::nullopt;
    if (!access) return {};
    moved.push_back(*std::move(access));
  }
  Expression both = {product.operations,
                     {product.accesses.begin() + Job::kLeaves - 1, product.accesses.end()}};
  both.leaves[0] = {};
  both.add({formula.operations, {moved.begin() + 1, moved.end()}},
           static_cast<int>(key - operands.begin()) - 1,
           static_cast<int>(product.operations.size()) - 1);
  if (both.leaves.size() + Job::kLeaves - 1 > StridedProductLayer::kMostOperands ||
      both.operations.size() > Tuning::Networks::kMostOperations)
    return {};
  Job job = product;
  job.accesses[0] = moved[0];
  job.accesses.resize(Job::kLeaves);
  job.accesses.insert(job.accesses.end(), both.leaves.begin() + 1, both.leaves.end());
  job.operations = std::move(both.operations);
  return job;
}

// A convolution takes a formula of its result alone, which keeps the layout.
std::optional<Job> activated(const Schedule& schedule, Job convolution, const Job& formula) {
  Access& sums = convolution.accesses[0];
  if (formula.accesses.size() != 2 || convolution.operations.size() > 1) return {};
  const auto move = Move::of(formula.accesses[1], formula.accesses[0],
                             count_of(schedule.stores[sums.store].sizes));
  const std::optional<Access> result = move ? move->follow(sums) : std::nullopt;
  if (formula.accesses[1].store != sums.store || !result || result->axes != sums.axes) return {};
  sums = *result;
  convolution.operations = formula.operations;
  return convolution;
}

}  // namespace

void fuse_epilogues(Schedule& schedule, const Tuning& tuning) {
  const std::vector<std::vector<int>> users = schedule.users();
  for (int j = 0; j < std::ssize(schedule.jobs); ++j) {
    Job& product = schedule.jobs[j];
    if (product.kind != Job::Kind::product && product.kind != Job::Kind::convolution) continue;
    const std::vector<int>& own = users[product.accesses[0].store];
    if (own.size() != 2 || own[0] != j) continue;
    Job& formula = schedule.jobs[own[1]];
    if (formula.kind != Job::Kind::formula || schedule.has_integers(formula)) continue;
    std::optional<Job> both = product.kind == Job::Kind::product
                                  ? fused(schedule, product, formula)
                                  : activated(schedule, product, formula);
    const auto cost = [&](const Job& job) { return cost_of(schedule, job, tuning); };
    if (!both || cost(*both) > cost(product) + cost(formula)) continue;
    // The product waits for the formula's other leaves.
    formula = *std::move(both);
    product = {};
  }
  schedule.drop_empty_jobs();
}

}  // namespace turnpike::detail::tensors
