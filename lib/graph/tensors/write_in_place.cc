// Where a job only copies a whole store into another, such as a part of a join, an output or a
// carried value, the values are written there in the first place, and read from there.
#include <algorithm>

#include "graph/tensors/passes.h"

namespace turnpike::detail::tensors {
namespace {

// A store with more is left alone, which keeps the time of the pass in step with the model.
constexpr std::size_t kMostUsers = 64;

// The job after the store has moved. Nothing if it cannot follow.
std::optional<Job> after(const Move& move, int store, Job job) {
  for (Access& access : job.accesses) {
    if (access.store != store) continue;
    std::optional<Access> moved = move.follow(access);
    if (!moved || (job.is_fixed() && moved->axes != access.axes)) return {};
    access = *std::move(moved);
  }
  return job;
}

}  // namespace

void write_in_place(Schedule& schedule, const Tuning& tuning) {
  std::vector<std::vector<int>> users = schedule.users();
  const auto cost = [&](const Job& job) { return cost_of(schedule, job, tuning); };
  for (int j = 0; j < std::ssize(schedule.jobs); ++j) {
    Job& copy = schedule.jobs[j];
    if (!copy.is_copy()) continue;
    const int from = copy.accesses[1].store;
    const int to = copy.accesses[0].store;
    const Store& source = schedule.stores[from];
    Store& target = schedule.stores[to];
    std::vector<int> others = users[from];
    std::erase_if(others, [&](int k) { return k == j || schedule.jobs[k].accesses.empty(); });
    const bool is_read_again = std::ranges::any_of(others, [&](int k) { return k > j; });
    if (from == to || source.constant || source.partner >= 0 || others.size() > kMostUsers ||
        (target.is_overwritten && is_read_again))
      continue;
    const auto move = Move::of(copy.accesses[1], copy.accesses[0], count_of(source.sizes));
    if (!move) continue;
    double saved = cost(copy);
    std::vector<Job> changed;
    for (const int k : others) {
      std::optional<Job> job = after(*move, from, schedule.jobs[k]);
      if (!job) break;
      saved += cost(schedule.jobs[k]) - cost(*job);
      changed.push_back(*std::move(job));
    }
    if (changed.size() < others.size() || saved < 0) continue;
    for (std::size_t i = 0; i < others.size(); ++i)
      schedule.jobs[others[i]] = std::move(changed[i]);
    for (const int k : others) {
      if (users[to].size() <= 2 * kMostUsers && std::ranges::count(users[to], k) != 0) continue;
      users[to].push_back(k);
    }
    target.is_overwritten = target.is_overwritten || source.is_overwritten;
    copy = {};
  }
  schedule.drop_empty_jobs();
}

}  // namespace turnpike::detail::tensors
