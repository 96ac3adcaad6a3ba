#include "ops/formula_schedule.h"

#include <algorithm>
#include <span>

#include "ops/trace.h"

namespace turnpike::detail {
namespace {

using Node = StepGraph::Node;
constexpr int kNone = StepGraph::kNone;

std::span<const int> operands_of(const Node& node) {
  return {node.from.begin(), std::ranges::find(node.from, kNone)};
}

// Loads and constants are noted when a step needs them, and so take no part in the ordering.
bool is_leaf(const Node& node) { return node.from[0] == kNone; }

class Scheduler {
 public:
  Scheduler(const std::vector<Node>& nodes, const std::vector<int>& results) : results_(results) {
    entries_.resize(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) entries_[i].node = nodes[i];
    count_reads();
    fuse_gates();
    fuse_products();
    count_reads();
    estimate_needs();
  }

  Program program() {
    for (const int result : results_) compute(result);
    std::vector<tracing::Value> values(results_.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = value_of(results_[i]);
    // The last result comes first, so that the interpreter can compute it where it belongs.
    for (int i = static_cast<int>(values.size()); i-- > 0;) tracer_.store(i, values[i]);
    return tracer_.finish();
  }

 private:
  struct Entry {
    Node node;
    std::vector<int> readers;
    int reads_left = 0;
    int need = 0;  // about how many slots computing it takes
    tracing::Value value;
    int last_use = 0;  // of a load
    [[nodiscard]] bool is_ready() const { return is_leaf(node) || value.tracer != nullptr; }
  };

  void count_reads() {
    for (Entry& entry : entries_) {
      entry.reads_left = 0;
      entry.readers.clear();
    }
    for (const int result : results_) ++entries_[result].reads_left;
    for (int i = static_cast<int>(entries_.size()); i-- > 0;) {
      if (entries_[i].reads_left == 0) continue;
      for (const int operand : operands_of(entries_[i].node)) {
        ++entries_[operand].reads_left;
        entries_[operand].readers.push_back(i);
      }
    }
  }

  void fuse_gates() {
    const auto is_only = [&](int number, ActivationKind kind) {
      const Entry& entry = entries_[number];
      return entry.node.op == Opcode::activate && entry.node.function.kind == kind &&
             entry.reads_left == 1;
    };
    for (Entry& entry : entries_) {
      Node& node = entry.node;
      for (int side = 0; side < 2 && node.op == Opcode::mul; ++side) {
        const int tanh = node.from[side];
        const int sigmoid = node.from[1 - side];
        if (is_only(tanh, ActivationKind::tanh) && is_only(sigmoid, ActivationKind::sigmoid))
          node = {Opcode::tanh_times_sigmoid,
                  {entries_[tanh].node.from[0], entries_[sigmoid].node.from[0], kNone, kNone}};
      }
    }
  }

  void fuse_products() {
    for (Entry& entry : entries_) {
      Node& node = entry.node;
      for (int side = 1; side >= 0 && (node.op == Opcode::add || node.op == Opcode::sub); --side) {
        const Entry& product = entries_[node.from[side]];
        if (product.node.op != Opcode::mul || product.reads_left != 1) continue;
        node.from = {product.node.from[0], product.node.from[1], node.from[1 - side], kNone};
        node.op = node.op == Opcode::add ? Opcode::mul_add
                  : side == 0            ? Opcode::mul_sub
                                         : Opcode::neg_mul_add;
      }
    }
  }

  // Sethi and Ullman's count: the neediest operand is computed first, and each holds a slot while
  // the later ones are computed.
  void estimate_needs() {
    for (Entry& entry : entries_) {
      for (const int operand : operands_of(entry.node)) {
        const int need = entries_[operand].need;
        int holders = 0;
        for (const int other : operands_of(entry.node))
          holders += other != operand && need > 0 && entries_[other].need >= need ? 1 : 0;
        entry.need = std::max({entry.need, 1, need + holders});
      }
    }
  }

  // The neediest operand that has yet to be computed.
  [[nodiscard]] int next_operand(const Node& node) const {
    int next = kNone;
    for (const int operand : operands_of(node)) {
      if (entries_[operand].is_ready()) continue;
      if (next == kNone || entries_[operand].need > entries_[next].need) next = operand;
    }
    return next;
  }

  void compute(int root) {
    for (std::vector<int> path = {root}; !path.empty();) {
      const Entry& entry = entries_[path.back()];
      if (entry.is_ready()) {
        path.pop_back();
      } else if (const int next = next_operand(entry.node); next != kNone) {
        path.push_back(next);
      } else {
        note_with_followers(path.back());
      }
    }
  }

  // A step that is the last to read a value takes no more slots than it frees, so it follows as
  // soon as it can. Two sums over the same terms thus advance together.
  void note_with_followers(int first) {
    for (std::vector<int> due = {first}; !due.empty();) {
      const int number = due.back();
      due.pop_back();
      if (entries_[number].is_ready()) continue;
      note(number);
      const auto wake_readers = [&](int of) {
        if (is_leaf(entries_[of].node) || (of != number && entries_[of].reads_left > 2)) return;
        for (const int reader : entries_[of].readers) {
          if (can_follow(entries_[reader])) due.push_back(reader);
        }
      };
      wake_readers(number);
      for (const int operand : operands_of(entries_[number].node)) wake_readers(operand);
    }
  }

  [[nodiscard]] bool can_follow(const Entry& entry) const {
    if (entry.is_ready() || next_operand(entry.node) != kNone) return false;
    return std::ranges::any_of(operands_of(entry.node), [&](int operand) {
      return !is_leaf(entries_[operand].node) &&
             entries_[operand].reads_left == std::ranges::count(entry.node.from, operand);
    });
  }

  void note(int number) {
    const Node& node = entries_[number].node;
    std::array<tracing::Value, 4> from = {};
    const auto read = [&](int i) {
      if (node.from[i] == kNone) return;
      from[i] = value_of(node.from[i]);
      --entries_[node.from[i]].reads_left;
    };
    read(0);
    read(1);
    const bool selects = node.op == Opcode::select;
    if (selects) from[1] = tracing::note(node.comparison, from[0], from[1]);
    read(2);
    read(3);
    const int first = selects ? 1 : 0;
    entries_[number].value = tracer_.add({.op = node.op, .function = node.function},
                                         {from[first], from[first + 1], from[first + 2]});
    now_ = entries_[number].value.step;
  }

  tracing::Value value_of(int number) {
    Entry& entry = entries_[number];
    const Node& node = entry.node;
    if (node.op == Opcode::constant)
      return tracer_.add({.op = node.op, .function = node.function}, {});
    if (is_leaf(node)) {
      if (entry.value.tracer == nullptr ||
          now_ - entry.last_use > Tuning::Formulas::kLongestIdleLoad)
        entry.value = node.op == Opcode::load ? tracer_.load(node.operand, node.part)
                                              : tracer_.scalar(node.operand, node.part);
      entry.last_use = now_;
    }
    return entry.value;
  }

  const std::vector<int>& results_;
  std::vector<Entry> entries_;
  tracing::Tracer tracer_;
  int now_ = 0;  // the latest step that computes
};

}  // namespace

TURNPIKE_COLD int StepGraph::add(Node node) {
  if ((node.op == Opcode::add || node.op == Opcode::mul) && node.from[0] > node.from[1])
    std::swap(node.from[0], node.from[1]);
  const auto [place, is_new] = numbers_.try_emplace(node, static_cast<int>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return place->second;
}

TURNPIKE_COLD Program StepGraph::program(const std::vector<int>& results) const {
  return Scheduler(nodes_, results).program();
}

}  // namespace turnpike::detail
