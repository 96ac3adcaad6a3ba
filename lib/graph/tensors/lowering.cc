// Walks the graph, and lowers the nodes that need no job of their own.
#include "graph/tensors/lowering.h"

#include <algorithm>
#include <bit>

#include "runtime/budget.h"

namespace turnpike::detail::tensors {
namespace {

using Limits = Tuning::Networks;

// Whether it can pass an expression on.
bool is_lazy(const Node& node) {
  return node.as<Elementwise>() != nullptr || node.as<Reshape>() != nullptr ||
         node.as<Transpose>() != nullptr || node.as<Take>() != nullptr;
}

bool is_uniform(const std::vector<float>& values) {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  const auto other =
      std::ranges::find_if(values, [&](float v) { return bits(v) != bits(values[0]); });
  Budget::spend("constants", other - values.begin(), 1);
  return !values.empty() && other == values.end();
}

}  // namespace

Schedule lower(const Graph& graph, std::span<const Carry> carried, const Tuning& tuning,
               WeightStorage storage, LeftOut left_out) {
  std::vector<Indices> orders;
  for (const int input : graph.inputs)
    orders.push_back(range(0, std::ssize(graph.nodes[input].shape)));
  const std::vector<Indices> row_major = orders;
  Schedule schedule = Lowerer(graph, tuning, left_out).run(carried, orders, storage);
  return orders == row_major ? std::move(schedule)
                             : Lowerer(graph, tuning, left_out).run(carried, orders, storage);
}

Lowerer::Lowerer(const Graph& graph, const Tuning& tuning, LeftOut left_out)
    : graph_(graph),
      tuning_(tuning),
      left_out_(left_out),
      tensors_(graph.nodes.size()),
      extras_(graph.nodes.size()) {}

// Whether all ways from a node lead through formulas and views to one job, which can compute it.
std::vector<bool> Lowerer::find_single_uses() const {
  constexpr int kUnread = -1;
  constexpr int kSeveral = -2;
  const int count = static_cast<int>(graph_.nodes.size());
  std::vector<int> users(count, kUnread);
  const auto use = [&](int n, int user) {
    users[n] = users[n] == kUnread || users[n] == user ? user : kSeveral;
  };
  int jobs = count;  // numbers those that take a single operand
  for (const int output : graph_.outputs) use(output, jobs++);
  std::vector<bool> is_single(count);
  for (int n = count; n-- > 0;) {
    if (users[n] == kUnread) continue;
    is_single[n] = users[n] != kSeveral;
    const Node& node = graph_.nodes[n];
    for (const int from : node.from)
      use(from, !is_lazy(node) ? jobs++ : is_single[n] ? users[n] : n);
  }
  return is_single;
}

Schedule Lowerer::run(std::span<const Carry> carried, std::vector<Indices>& orders,
                      WeightStorage storage) && {
  schedule_.storage = storage;
  Job inputs = {Job::Kind::fixed};
  for (std::size_t i = 0; i < orders.size(); ++i) {
    const Node& node = graph_.nodes[graph_.inputs[i]];
    inputs.accesses.push_back(schedule_.add_store(node.type, node.shape, orders[i]));
    if (node.as<Input>() != nullptr) tensors_[graph_.inputs[i]] = whole(inputs.accesses.back());
  }
  schedule_.jobs.push_back(inputs);

  const std::vector<int> reads = graph_.count_reads();
  const std::vector<bool> is_single = find_single_uses();
  for (current_ = 0; current_ < std::ssize(reads); ++current_) {
    const Node& node = graph_.nodes[current_];
    if (reads[current_] == 0 || count_of(node.shape) == 0) continue;
    tensors_[current_] = std::visit([&](const auto& kind) { return lower(node, kind); }, node.kind);
    if (tensors_[current_].size() > (does(Pass::defer_joins) ? Limits::kMostPieces : 1))
      stored(current_);
    if (!is_single[current_] || !does(Pass::fuse_formulas)) settle(current_);
  }

  Job outputs = {Job::Kind::fixed};
  for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
    const Node& node = graph_.nodes[graph_.outputs[i]];
    const Pieces& pieces = tensors_[graph_.outputs[i]];
    const auto carry = std::ranges::find(carried, i, &Carry::output);
    const Indices order =
        carry == carried.end() ? range(0, std::ssize(node.shape)) : orders[carry->input];
    const Access& output =
        outputs.accesses.emplace_back(store(node.type, node.shape, pieces, order));
    if (carry == carried.end()) continue;
    const int input = inputs.accesses[carry->input].store;
    schedule_.stores[input].partner = output.store;
    schedule_.stores[output.store].partner = input;
    // What is only handed on from the run before suits any order.
    Pieces fresh = pieces;
    std::erase_if(fresh, [&](const Piece& piece) {
      return piece.expression.is_leaf() && piece.expression.leaves[0].store == input;
    });
    if (fresh.empty()) continue;
    const Indices best = best_order(fresh);
    if (dense(input, node.shape, best) != dense(input, node.shape, order))
      orders[carry->input] = best;
  }
  schedule_.jobs.push_back(std::move(outputs));
  return std::move(schedule_);
}

Pieces Lowerer::lower(const Node& /*node*/, const Input& /*kind*/) { return tensors_[current_]; }

Pieces Lowerer::lower(const Node& node, const Constant& kind) {
  if (is_uniform(kind.values->floats))
    return whole(node.shape, Expression::of(kind.values->floats[0]));
  return whole(constant(node.type, node.shape, kind.values));
}

Pieces Lowerer::lower(const Node& node, const Reshape& /*kind*/) {
  const int x = node.from[0];
  const Shape& shape = source(node, 0).shape;
  for (bool is_stored = false;; is_stored = true) {
    if (std::optional<Pieces> pieces = reshaped(tensors_[x], shape, node.shape))
      return *std::move(pieces);
    is_stored ? stored(x, range(0, std::ssize(shape))) : stored(x);
  }
}

Pieces Lowerer::lower(const Node& node, const Transpose& kind) {
  return transposed(tensors_[node.from[0]], kind.order);
}

Pieces Lowerer::lower(const Node& node, const Take& kind) {
  const int x = node.from[0];
  const Index count = node.shape[kind.axis];
  if (!kind.indices.empty()) stored(x);
  if (kind.step == 0) settle(x);
  return taken(tensors_[x], kind, count);
}

Pieces Lowerer::lower(const Node& node, const Windows& kind) {
  Access x = stored(node.from[0]);
  if (x.axes[kind.axis].table) x = stored(node.from[0], order_of(x));
  const Index step = x.axes[kind.axis].stride;
  x.axes[kind.axis] = Axis::even(node.shape[kind.axis + 1], step * kind.dilation);
  x.axes.insert(x.axes.begin() + kind.axis, Axis::even(node.shape[kind.axis], step * kind.stride));
  return whole(x);
}

Pieces Lowerer::lower(const Node& node, const Expand& /*kind*/) {
  settle(node.from[0]);
  return expanded(tensors_[node.from[0]], source(node, 0).shape, node.shape);
}

Pieces Lowerer::lower(const Node& node, const Join& kind) {
  Pieces pieces;
  Index offset = 0;
  for (const int part : node.from) {
    append(pieces, tensors_[part], kind.axis, offset);
    offset += graph_.nodes[part].shape[kind.axis];
  }
  return pieces;
}

Pieces Lowerer::lower(const Node& node, const Elementwise& kind) {
  // Integers have a job for each operation.
  const auto is_integer = [&](int n) { return graph_.nodes[n].type == Type::int64; };
  const bool has_integers = is_integer(current_) || std::ranges::any_of(node.from, is_integer);
  for (const int from : node.from) {
    if (has_integers || tensors_[from].size() > 1) stored(from);
    if (count_of(graph_.nodes[from].shape) < count_of(node.shape)) settle(from);
  }
  for (;;) {
    Expression all;
    Operation last = {Operation::Kind::formula, kind};
    for (std::size_t i = 0; i < node.from.size(); ++i) {
      const int from = node.from[i];
      last.from[i] =
          all.add(expanded(tensors_[from], graph_.nodes[from].shape, node.shape)[0].expression);
    }
    all.add(last);
    if (all.leaves.size() > Limits::kMostLeaves ||
        all.operations.size() > Limits::kMostOperations) {
      settle(*std::ranges::max_element(
          node.from, {}, [&](int n) { return tensors_[n][0].expression.operations.size(); }));
      continue;
    }
    const Pieces pieces = whole(node.shape, std::move(all));
    return has_integers ? whole(store(node.type, node.shape, pieces, best_order(pieces))) : pieces;
  }
}

Pieces Lowerer::lower(const Node& node, const Extra& kind) {
  return whole(extras_[node.from[0]][kind.result - 1]);
}

}  // namespace turnpike::detail::tensors
