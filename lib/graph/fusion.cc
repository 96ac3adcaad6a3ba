// A product or a formula *waits* until something needs it in memory, and then makes a step with all
// the waiting nodes that it reads, its *cone*. But a formula of values from the latest step that it
// depends on joins that step at once, while they are still in registers.
#include "graph/fusion.h"

#include <algorithm>

#include "contract/signal.h"

namespace turnpike::detail::graph {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, bool fuses)
      : nodes_(graph.nodes), fuses_(fuses), entries_(nodes_.size()) {
    std::vector<Reference>& references = schedule_.references;
    for (int n = 0; n < std::ssize(nodes_); ++n) {
      const Node& node = nodes_[n];
      Reference& own = references.emplace_back(Reference{n, node.channels});
      if (node.kind == Kind::view || node.kind == Kind::delay) {
        own = references[node.from[0]];
        own.channels = node.channels;
        (node.kind == Kind::view ? own.first : own.delay) += node.offset;
      }
      Index first = 0;
      for (const int from : node.from) {
        ++entries_[from].reads;
        entries_[from].is_stored |= !can_be_fused(from, n);
        if (node.kind != Kind::assemble) continue;
        references[from] = {n, nodes_[from].channels, first};
        first += nodes_[from].channels;
      }
    }
    entries_[graph.output].is_stored = true;
  }

  Schedule run() && {
    for (int n = 0; n < std::ssize(nodes_); ++n) {
      const Node& node = nodes_[n];
      if (is_waiting(n)) {
        make_fit(n);
        if (!join(n) && !can_wait(n)) place(n);
      } else if (node.kind == Kind::recurrent || node.kind == Kind::softmax) {
        entries_[n].step = static_cast<int>(schedule_.steps.size());
        schedule_.steps.push_back({{n}, {n}, node.from});
      } else {
        for (const int from : node.from)
          entries_[n].step = std::max(entries_[n].step, entries_[from].step);
      }
    }
    return std::move(schedule_);
  }

 private:
  static constexpr int kNoStep = -1;

  struct Entry {
    int reads = 0;
    bool is_stored = false;  // whatever step it is in
    int step = kNoStep;      // that completes it
  };

  // Whether the reader can take the value from a register.
  [[nodiscard]] bool can_be_fused(int value, int reader) const {
    const Kind kind = nodes_[value].kind;
    return fuses_ && nodes_[reader].kind == Kind::formula &&
           (kind == Kind::formula || kind == Kind::product) &&
           nodes_[value].channels == nodes_[reader].channels;
  }

  [[nodiscard]] bool is_waiting(int n) const {
    return (nodes_[n].kind == Kind::formula || nodes_[n].kind == Kind::product) &&
           entries_[n].step == kNoStep;
  }

  // A product that has met a value of another step waits no longer. If it is part of a long sum,
  // the further terms can then join their own steps.
  [[nodiscard]] bool can_wait(int n) const {
    if (entries_[n].is_stored || entries_[n].reads == 0) return false;
    const auto is_placed = [&](int from) { return can_be_fused(from, n) && !is_waiting(from); };
    const auto is_product = [&](int member) { return nodes_[member].kind == Kind::product; };
    return std::ranges::none_of(nodes_[n].from, is_placed) ||
           std::ranges::none_of(cone_of(n), is_product);
  }

  [[nodiscard]] std::vector<int> cone_of(int root) const {
    std::vector<int> cone = {root};
    for (std::size_t i = 0; i < cone.size(); ++i) {
      for (const int from : nodes_[cone[i]].from) {
        if (is_waiting(from) && std::ranges::count(cone, from) == 0) cone.push_back(from);
      }
    }
    return cone;
  }

  // The nodes as a step, if a kernel can take them.
  [[nodiscard]] std::optional<FusedStep> step_of(std::vector<int> members) const {
    if (std::ssize(members) > Tuning::Signals::kMostFusedOperations) return {};
    std::ranges::sort(members);
    FusedStep step = {members};
    std::vector<int> reads(members.size());
    int products = 0;
    for (const int n : members) {
      if (nodes_[n].kind == Kind::product) {
        ++products;
        continue;
      }
      for (const int from : nodes_[n].from) {
        if (const auto own = std::ranges::find(members, from); own != members.end()) {
          ++reads[own - members.begin()];
        } else if (nodes_[from].kind != Kind::constant &&
                   schedule_.load_of(step, from) == std::ssize(step.loads)) {
          step.loads.push_back(from);
        }
      }
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Entry& entry = entries_[members[i]];
      if (entry.is_stored || entry.reads == 0 || reads[i] < entry.reads)
        step.results.push_back(members[i]);
    }
    if (products > 1 || step.loads.size() + step.results.size() > SignalShape::kMostSignals)
      return {};
    return step;
  }

  // Gives inputs steps of their own until the cone fits a kernel, as a single node always does.
  FusedStep make_fit(int n) {
    for (auto from = nodes_[n].from.begin();; ++from) {
      if (std::optional<FusedStep> step = step_of(cone_of(n))) return *std::move(step);
      if (is_waiting(*from)) place(*from);
    }
  }

  void place(int n) {
    FusedStep step = make_fit(n);
    for (const int member : step.nodes)
      entries_[member].step = static_cast<int>(schedule_.steps.size());
    schedule_.steps.push_back(std::move(step));
  }

  bool join(int n) {
    std::vector<int> members = cone_of(n);
    int latest = kNoStep;
    int latest_from_memory = kNoStep;
    for (const int member : members) {
      if (nodes_[member].kind == Kind::product) return false;
      for (const int from : nodes_[member].from) {
        int& step = can_be_fused(from, member) ? latest : latest_from_memory;
        step = std::max(step, entries_[from].step);
      }
    }
    if (latest <= latest_from_memory) return false;
    FusedStep& step = schedule_.steps[latest];
    members.insert(members.end(), step.nodes.begin(), step.nodes.end());
    std::optional<FusedStep> joined = step_of(members);
    if (!joined) return false;
    step = *std::move(joined);
    for (const int member : members) entries_[member].step = latest;
    return true;
  }

  const std::vector<Node>& nodes_;
  bool fuses_;
  std::vector<Entry> entries_;
  Schedule schedule_;
};

}  // namespace

Index Schedule::load_of(const FusedStep& step, int node) const {
  const auto is_same = [&](int load) { return references[load] == references[node]; };
  return std::ranges::find_if(step.loads, is_same) - step.loads.begin();
}

Schedule schedule(const Graph& graph, bool fuses) { return Scheduler(graph, fuses).run(); }

}  // namespace turnpike::detail::graph
