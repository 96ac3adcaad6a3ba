// Puts pieces into memory, and chooses how they lie there.
#include <algorithm>

#include "graph/tensors/lowering.h"

namespace turnpike::detail::tensors {

Indices Lowerer::best_order(const Pieces& pieces) {
  const Piece& piece = *std::ranges::max_element(pieces, {}, [](const Piece& p) {
    return p.expression.leaves.empty() ? 0 : count_of(p.shape);
  });
  Indices row_major = range(0, std::ssize(piece.shape));
  // The axes along which the pieces differ go outermost if they can, which keeps each together.
  const auto is_flat = [&](Index a) { return piece.shape[a] == 1; };
  if (!does(Pass::choose_layouts)) return row_major;
  std::stable_partition(row_major.begin(), row_major.end(), is_flat);
  if (std::ranges::count(piece.shape, 1) + 1 >= std::ssize(piece.shape)) return row_major;

  std::vector<Indices> orders;
  const auto consider = [&](Indices order) {
    std::stable_partition(order.begin(), order.end(), is_flat);
    if (std::ranges::count(orders, order) == 0) orders.push_back(std::move(order));
  };
  for (const Access& leaf : piece.expression.leaves) {
    if (!schedule_.is_constant(leaf)) consider(order_of(leaf));
  }
  if (orders.empty()) consider(row_major);
  // A short innermost axis would leave most lanes empty.
  if (Indices order = orders[0]; 4 * piece.shape[order.back()] <= tuning_.unit.lanes) {
    const auto longest =
        std::ranges::max_element(order, {}, [&](Index a) { return piece.shape[a]; });
    std::rotate(longest, longest + 1, order.end());
    consider(order);
  }
  if (orders.size() == 1) return orders[0];

  const auto cost = [&](const Indices& order) {
    const std::size_t stores = schedule_.stores.size();
    const std::size_t jobs = schedule_.jobs.size();
    const std::vector<Access>& leaves = piece.expression.leaves;
    const Type type = leaves.empty() ? Type::float32 : schedule_.stores[leaves.back().store].type;
    write(schedule_.add_store(type, piece.shape, order), piece.expression);
    double sum = 0;
    for (; schedule_.jobs.size() > jobs; schedule_.jobs.pop_back())
      sum += cost_of(schedule_, schedule_.jobs.back(), tuning_);
    schedule_.stores.resize(stores);
    return sum;
  };
  std::vector<double> costs(orders.size());
  std::ranges::transform(orders, costs.begin(), cost);
  return orders[std::ranges::min_element(costs) - costs.begin()];
}

// A leaf that lies otherwise than the result is copied first, if that is cheaper.
void Lowerer::write(const Access& to, Expression expression) {
  Job job = Job::formula(to, std::move(expression));
  const Indices order = order_of(to);
  for (std::size_t i = 1; i < job.accesses.size() && !job.is_copy(); ++i) {
    const Access leaf = job.accesses[i];
    const bool has_table =
        std::ranges::any_of(leaf.axes, [](const Axis& axis) { return axis.table != nullptr; });
    if (schedule_.is_constant(leaf) || order.empty() ||
        (!has_table &&
         (leaf.axes[order.back()].is_still() || leaf.axes[order.back()].is_adjacent())))
      continue;
    Access part = leaf;
    for (Axis& axis : part.axes) axis.size = axis.is_still() ? 1 : axis.size;
    const double before = cost_of(schedule_, job, tuning_);
    const Access copy = schedule_.add_store(schedule_.stores[leaf.store].type, part.shape(), order);
    Job copying = Job::formula(copy, Expression::of(part));
    job.accesses[i] = expanded(copy, to.shape());
    if (before == kNever ||
        cost_of(schedule_, copying, tuning_) + cost_of(schedule_, job, tuning_) < before) {
      schedule_.jobs.push_back(std::move(copying));
    } else {
      job.accesses[i] = leaf;
      schedule_.stores.pop_back();
    }
  }
  schedule_.jobs.push_back(std::move(job));
}

void Lowerer::write(const Access& to, const Pieces& pieces) {
  for (const Piece& piece : pieces) {
    Access box = to;
    for (Index a = 0; a < std::ssize(piece.shape); ++a)
      box = sliced(box, a, piece.start[a], piece.shape[a]);
    write(box, piece.expression);
  }
}

Access Lowerer::store(Type type, const Shape& shape, const Pieces& pieces, const Indices& order) {
  Access access = schedule_.add_store(type, shape, order);
  write(access, pieces);
  return access;
}

Access Lowerer::stored(int n) {
  const Pieces& pieces = tensors_[n];
  if (pieces.size() == 1 && pieces[0].expression.is_leaf()) return pieces[0].expression.leaves[0];
  return stored(n, best_order(pieces));
}

Access Lowerer::stored(int n, const Indices& order) {
  const Node& node = graph_.nodes[n];
  Pieces& pieces = tensors_[n];
  if (pieces.size() == 1 && pieces[0].expression.is_leaf()) {
    const Access& leaf = pieces[0].expression.leaves[0];
    if (leaf.axes == dense(-1, node.shape, order).axes) return leaf;
  }
  Access access = store(node.type, node.shape, pieces, order);
  pieces = whole(access);
  return access;
}

void Lowerer::settle(int n) {
  for (Piece& piece : tensors_[n]) {
    if (!piece.expression.computes()) continue;
    const Pieces alone = whole(piece.shape, piece.expression);
    piece.expression =
        Expression::of(store(graph_.nodes[n].type, piece.shape, alone, best_order(alone)));
  }
}

Access Lowerer::constant(Type type, const Shape& shape, std::shared_ptr<const Values> values) {
  Access access = schedule_.add_store(type, shape, range(0, std::ssize(shape)));
  schedule_.stores.back().constant = std::move(values);
  return access;
}

void Lowerer::add_fixed(std::vector<Access> operands, Index count, MakeLayer make) {
  schedule_.jobs.push_back({Job::Kind::fixed, std::move(operands), {}, std::move(make), count});
}

}  // namespace turnpike::detail::tensors
