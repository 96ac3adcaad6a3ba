#include "graph/tensors/arena.h"

#include <map>
#include <set>

namespace turnpike::detail::tensors {
namespace {

// Takes the smallest gap that is large enough, so that memory which is in the cache is used again.
class Gaps {
 public:
  Index take(Index size) {
    const auto gap = by_size_.lower_bound({size, 0});
    if (gap == by_size_.end()) {
      const Index start = merge_before(end_);
      end_ = start + size;
      return start;
    }
    const auto [room, start] = *gap;
    remove(start);
    if (room > size) add(start + size, room - size);
    return start;
  }

  void give(Index start, Index size) {
    Index end = start + size;
    if (by_start_.contains(end)) end += remove(end);
    start = merge_before(start);
    add(start, end - start);
  }

  [[nodiscard]] Index end() const { return end_; }

 private:
  void add(Index start, Index size) {
    by_start_[start] = size;
    by_size_.emplace(size, start);
  }
  Index remove(Index start) {
    const Index size = by_start_.extract(start).mapped();
    by_size_.erase({size, start});
    return size;
  }
  // Removes the gap that ends here, if any, and returns its start.
  Index merge_before(Index end) {
    auto gap = by_start_.lower_bound(end);
    if (gap == by_start_.begin()) return end;
    const auto [start, size] = *--gap;
    return start + size == end ? end - remove(start) : end;
  }

  std::map<Index, Index> by_start_;
  std::set<std::pair<Index, Index>> by_size_;
  Index end_ = 0;
};

}  // namespace

void check_state_size(Index floats) {
  if (floats <= kLargestArena) return;
  fail(ErrorCode::limit_exceeded,
       {"a state would take ", ceil_div(floats * kFloatBytes, 1 << 20),
        " MiB with these shapes, expected at most ", kLargestArena * kFloatBytes >> 20});
}

Arena lay_out(const Schedule& schedule, bool shares) {
  const std::vector<Store>& stores = schedule.stores;
  const auto size_of = [&](std::size_t s) {
    return round_up(std::max<Index>(1, count_of(stores[s].sizes)) * width_of(stores[s].type),
                    kMaxLanes);
  };
  Arena arena = {Indices(stores.size())};
  Gaps gaps;
  std::vector<std::vector<std::size_t>> starting(schedule.jobs.size());
  std::vector<std::vector<std::size_t>> ending(schedule.jobs.size());
  const std::vector<std::vector<int>> users = schedule.users();
  for (std::size_t s = 0; s < stores.size(); ++s) {
    if (stores[s].partner >= 0) {
      arena.starts[s] = gaps.take(size_of(s));
    } else if (!stores[s].constant && !users[s].empty()) {
      starting[users[s].front()].push_back(s);
      if (shares) ending[users[s].back()].push_back(s);
    }
  }
  arena.carried = gaps.end();
  for (std::size_t j = 0; j < schedule.jobs.size(); ++j) {
    for (const std::size_t s : starting[j]) arena.starts[s] = gaps.take(size_of(s));
    for (const std::size_t s : ending[j]) gaps.give(arena.starts[s], size_of(s));
  }
  arena.size = gaps.end();
  check_state_size(arena.size);
  return arena;
}

}  // namespace turnpike::detail::tensors
