// The layer of a formula's job, and its cost. A job that only copies is the identity formula, but
// has more layers to choose from.
#include <algorithm>

#include "graph/tensors/arena.h"
#include "ops/copy_layers.h"
#include "ops/integer_layer.h"

namespace turnpike::detail::tensors {
namespace {

using Costs = Tuning::Convolution;

// An integer is copied as two floats.
std::vector<Access> as_floats(const Schedule& schedule, const Job& copy) {
  std::vector<Access> accesses = copy.accesses;
  if (!schedule.has_integers(copy)) return accesses;
  for (Access& access : accesses) {
    for (Axis& axis : access.axes) {
      Indices offsets = axis.table ? *axis.table : Indices();
      for (Index& offset : offsets) offset *= 2;
      axis = axis.table ? Axis::of(std::move(offsets)) : Axis{axis.size, 2 * axis.stride};
    }
    access.axes.push_back({2, 1});
  }
  return accesses;
}

// There is at least one.
std::optional<std::vector<Loop>> some_loops(std::span<const Access> accesses) {
  auto loops = loops_of(accesses);
  if (loops && loops->empty()) loops->push_back({1, Indices(accesses.size(), 1)});
  return loops;
}

bool has_rows(const std::vector<Loop>& loops) {
  const Indices& strides = loops[0].strides;
  return strides[0] == 1 && std::ranges::all_of(strides, [](Index s) { return s == 0 || s == 1; });
}

std::vector<Extent> extents_of(const std::vector<Loop>& loops) {
  std::vector<Extent> extents(loops.size());
  std::ranges::transform(loops, extents.begin(), [](const Loop& loop) {
    return Extent{loop.size, loop.strides[1], loop.strides[0]};
  });
  return extents;
}

std::vector<FormulaAxis> axes_of(const std::vector<Loop>& loops) {
  std::vector<FormulaAxis> axes;
  for (const Loop& loop : loops)
    std::ranges::copy(loop.strides, axes.emplace_back(FormulaAxis{loop.size}).strides.begin());
  return axes;
}

// Takes the axis along which both sides have no gaps out of them, and returns its size.
Index take_run(std::vector<Access>& sides) {
  for (std::size_t a = 0; a < sides[0].axes.size(); ++a) {
    const Index size = sides[0].axes[a].size;
    if (size == 1 || !sides[0].axes[a].is_adjacent() || !sides[1].axes[a].is_adjacent()) continue;
    sides[0].axes[a] = sides[1].axes[a] = {};
    return size;
  }
  return 1;
}

// The outer axes and the inner ones each have a list, of about the square root of all places.
std::unique_ptr<Layer> list_layer(std::string name, std::vector<Access> sides) {
  constexpr Index kShortList = 4096;  // which may as well be the only one
  const Index floats = take_run(sides);
  const Indices order = order_of(sides[0]);
  const Index count = count_of(sides[0].shape());
  auto middle = order.end();
  for (Index inner = 1; inner * inner < count; --middle) {
    const Index longer = inner * sides[0].axes[middle[-1]].size;
    if (longer > std::max(kShortList, count / inner)) break;
    inner = longer;
  }
  const auto places = [&](const Indices& axes) {
    const Indices to = offsets_of({-1, 0, transposed(sides[0], axes).axes});
    const Indices from = offsets_of({-1, 0, transposed(sides[1], axes).axes});
    std::vector<ListCopyLayer::Places> list(to.size());
    for (std::size_t i = 0; i < to.size(); ++i)
      list[i] = {static_cast<std::int32_t>(to[i]), static_cast<std::int32_t>(from[i])};
    return list;
  };
  return std::make_unique<ListCopyLayer>(std::move(name), places({order.begin(), middle}),
                                         places({middle, order.end()}), floats);
}

std::unique_ptr<Layer> integer_layer(std::string name, const Schedule& schedule, const Job& job,
                                     const std::vector<Loop>& loops) {
  const auto operand = [&](int number) -> IntegerLayer::Operand {
    return {number, schedule.stores[job.accesses[number].store].type == Type::int64};
  };
  std::vector<IntegerLayer::Operand> operands = {operand(0)};
  for (const int from : job.operations.back().from) {
    if (from >= 0) operands.push_back(operand(job.operations[from].from[0] + 1));
  }
  return std::make_unique<IntegerLayer>(std::move(name), job.operations.back().formula.op,
                                        std::move(operands), axes_of(loops));
}

}  // namespace

double formula_cost(const Schedule& schedule, const Job& job, const Tuning& tuning) {
  std::vector<Access> accesses = job.is_copy() ? as_floats(schedule, job) : job.accesses;
  const auto count = static_cast<double>(count_of(accesses[0].shape()));
  // Constants will be made to fit.
  if (!job.is_copy())
    std::erase_if(accesses, [&](const Access& access) { return schedule.is_constant(access); });
  const auto loops = some_loops(accesses);
  if (!loops && !job.is_copy()) return kNever;
  if (!loops) {
    const auto run = static_cast<double>(take_run(accesses));
    return Costs::kCall + count * (run == 1 ? 2 * Costs::kCopiedValue : Costs::kTile / run);
  }
  if (job.is_copy() && !has_rows(*loops)) return BoxCopyLayer::cost(tuning, extents_of(*loops));
  const Loop& inner = loops->front();
  const double rows = count / static_cast<double>(inner.size);
  double cost =
      Costs::kCall +
      rows * (Costs::kCopiedRow + static_cast<double>(ceil_div(inner.size, tuning.unit.lanes)) *
                                      (cost_of(job.operations) + 1));
  if (loops->size() > 2) cost += rows / static_cast<double>((*loops)[1].size) * Costs::kCall;
  for (const Index stride : inner.strides) {
    if (stride != 0 && stride != 1) cost += Costs::kCall + 2 * Costs::kCopiedValue * count;
  }
  return cost;
}

std::unique_ptr<Layer> formula_layer(Planner& planner, const Schedule& schedule, const Job& job) {
  const std::vector<Access> accesses = job.is_copy() ? as_floats(schedule, job) : job.accesses;
  const auto loops = some_loops(accesses);
  std::string name = job.is_copy() ? "copy " : job.accesses.size() == 1 ? "fill " : "formula ";
  if (!loops && !job.is_copy()) no_layer_for(job);
  if (!loops) return list_layer(name + std::to_string(count_of(accesses[0].shape())), accesses);
  for (auto loop = loops->rbegin(); loop != loops->rend(); ++loop)
    name.append(loop == loops->rbegin() ? "" : "x").append(std::to_string(loop->size));
  name += names_of(job.operations);
  if (!has_rows(*loops)) name += ", strided";
  if (job.is_copy() && !has_rows(*loops))
    return std::make_unique<BoxCopyLayer>(planner, std::move(name), extents_of(*loops));
  if (!job.is_copy() && schedule.has_integers(job))
    return integer_layer(std::move(name), schedule, job, *loops);
  return std::make_unique<FormulaLayer>(planner, std::move(name), program_of(job.operations),
                                        axes_of(*loops));
}

}  // namespace turnpike::detail::tensors
