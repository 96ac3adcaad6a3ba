// Lowers products of matrices.
#include <algorithm>

#include "graph/tensors/lowering.h"
#include "runtime/budget.h"

namespace turnpike::detail::tensors {
namespace {

// The access with one more axis, along which it stands still.
Access with_axis(Access access, Index at, Index size) {
  access.axes.insert(access.axes.begin() + at, {size});
  return access;
}

}  // namespace

Access Lowerer::weights_of(const Node& node, const Affine& affine,
                           const std::function<Index(Index)>& output_of) {
  const std::shared_ptr<const Values>& given = std::get<Constant>(node.kind).values;
  if (affine.scale.empty()) return constant(node.type, node.shape, given);
  Budget::spend("scaled weights", count_of(node.shape), kFloatBytes);
  auto values = std::make_shared<Values>(*given);
  for (Index i = 0; float& value : values->floats) value *= affine.scale[output_of(i++)];
  return constant(node.type, node.shape, std::move(values));
}

Access Lowerer::bias_of(const Affine& affine, Index outputs) {
  Budget::spend("biases", outputs, kFloatBytes);
  auto values = std::make_shared<Values>(Values{affine.shift});
  values->floats.resize(outputs);
  return constant(Type::float32, {outputs}, std::move(values));
}

Access Lowerer::cheapest(const Node& node, std::span<const std::function<Access()>> ways,
                         double good_enough) {
  // What a way adds to the schedule, and what it leaves of the node's operands.
  struct Attempt {
    Access result;
    std::vector<Store> stores;
    std::vector<Job> jobs;
    std::array<Pieces, 2> operands;
    double cost;
  };
  const auto take_from = []<typename T>(std::vector<T>& list, Index first) {
    std::vector<T> taken(std::move_iterator(list.begin() + first), std::move_iterator(list.end()));
    list.resize(first);
    return taken;
  };
  const Index stores = std::ssize(schedule_.stores);
  const Index jobs = std::ssize(schedule_.jobs);
  Pieces& first = tensors_[node.from[0]];
  Pieces& second = tensors_[node.from[1]];
  const std::array before = {first, second};
  std::optional<Attempt> best;
  for (const auto& way : ways) {
    std::tie(first, second) = std::tie(before[0], before[1]);
    Attempt attempt = {way(), {}, take_from(schedule_.jobs, jobs), {first, second}, 0};
    for (const Job& job : attempt.jobs) attempt.cost += cost_of(schedule_, job, tuning_);
    attempt.stores = take_from(schedule_.stores, stores);
    if (!best || attempt.cost < best->cost) best = std::move(attempt);
    if (best->cost <= good_enough) break;
  }
  Attempt& chosen = best.value();
  std::ranges::move(chosen.stores, std::back_inserter(schedule_.stores));
  std::ranges::move(chosen.jobs, std::back_inserter(schedule_.jobs));
  std::tie(first, second) = std::tie(chosen.operands[0], chosen.operands[1]);
  return chosen.result;
}

// Weights that come at run time can be written as a panel by a job of its own, which takes all
// matrices at once, and which the job before may make needless.
void Lowerer::pack_ahead(Job& product) {
  Access given = product.accesses[Job::kWeights];
  for (Axis& axis : std::span(given.axes).first(given.axes.size() - 2))
    axis.size = axis.is_still() ? 1 : axis.size;
  Shape shape = given.shape();
  const Index outputs = std::exchange(shape.back(), round_up(shape.back(), tuning_.unit.lanes));
  const Index rank = std::ssize(shape);
  const Access panels =
      sliced(schedule_.add_store(Type::float32, shape, range(0, rank)), rank - 1, 0, outputs);
  Job copy = Job::formula(panels, Expression::of(given));
  Job after = product;
  after.accesses[Job::kWeights] = expanded(panels, product.accesses[0].shape());
  const auto cost = [&](const Job& job) { return cost_of(schedule_, job, tuning_); };
  if (count_of(shape) > kMostValues || cost(copy) + cost(after) >= cost(product)) return;
  schedule_.jobs.push_back(std::move(copy));
  product = std::move(after);
}

Access Lowerer::multiply(Access x, Access weights, const Access& bias) {
  const Shape shape = x.shape();
  const Index depth = std::ssize(shape) - 2;
  // The sums lie as x does, so that their rows merge.
  Indices order = range(0, depth);
  if (does(Pass::choose_layouts)) order = order_of({-1, 0, {x.axes.begin(), x.axes.end() - 2}});
  order.insert(order.end(), {depth, depth + 1});
  Shape sizes = shape;
  sizes[depth] = 1;
  Access sums = schedule_.add_store(Type::float32, sizes, order);
  Job job = {Job::Kind::product,
             {expanded(sums, shape), std::move(x), std::move(weights), expanded(bias, shape)},
             Expression::of(sums).operations};
  // Any product can follow operands that have no gaps.
  for (const std::size_t side : {Job::kX, Job::kWeights}) {
    Access part = job.accesses[side];
    if (cost_of(schedule_, job, tuning_) != kNever) break;
    for (Axis& axis : part.axes) axis.size = axis.is_still() ? 1 : axis.size;
    job.accesses[side] = expanded(store(Type::float32, part.shape(), whole(part), order), shape);
  }
  if (!schedule_.is_constant(job.accesses[Job::kWeights])) pack_ahead(job);
  schedule_.jobs.push_back(std::move(job));
  sums.axes.erase(sums.axes.begin() + depth);
  return sums;
}

Pieces Lowerer::lower(const Node& node, const Multiply& kind) {
  const Index rank = std::ssize(node.shape);
  const Index columns = node.shape.back();
  Shape shape = node.shape;
  shape.insert(shape.end() - 1, source(node, 0).shape.back());
  const auto is_constant = [&](int side) { return source(node, side).as<Constant>() != nullptr; };
  // As [..., rows, depth, columns].
  const auto operand = [&](int side) {
    const Access access = is_constant(side)
                              ? weights_of(source(node, side), side == 0 ? Affine{} : kind.affine,
                                           [&](Index i) { return i % columns; })
                              : stored(node.from[side]);
    return expanded(with_axis(access, side == 0 ? rank : rank - 2, 1), shape);
  };
  const std::function<Access()> ways[] = {[&] {
                                            const Access x = operand(0);
                                            const Access weights = operand(1);
                                            return multiply(x, weights,
                                                            bias_of(kind.affine, columns));
                                          },
                                          // The transposed product has the rows in its lanes.
                                          [&] {
                                            Indices order = range(0, rank + 1);
                                            std::swap(order[rank - 2], order[rank]);
                                            const Access x = transposed(operand(1), order);
                                            const Access weights = transposed(operand(0), order);
                                            Access sums = multiply(x, weights, bias_of({}, 1));
                                            std::swap(sums.axes[rank - 2], sums.axes[rank - 1]);
                                            return sums;
                                          }};
  const std::span all = ways;
  return whole(cheapest(node, is_constant(1) ? all.first(1) : is_constant(0) ? all.last(1) : all));
}

}  // namespace turnpike::detail::tensors
