// Computes a node that reads only constants, most often by running it as a network of its own.
#include "graph/tensors/lowering.h"
#include "graph/tensors/passes.h"
#include "graph/tensors/runner.h"
#include "ops/conv_schedule.h"
#include "runtime/budget.h"

namespace turnpike::detail::tensors {
namespace {

constexpr const char* kWhat = "computed constants";
// Of the budget. A narrow product is several times slower than the core's peak.
constexpr double kBytesPerMultiplyAdd = 0.25;

// The bytes of the budget that reading the operands takes, however often that is.
void spend_on_work(const Graph& graph, const Node& node) {
  for (const int from : node.from) Budget::spend(kWhat, count_of(graph.nodes[from].shape), 1);
  const Shape& x = graph.nodes[node.from[0]].shape;
  if (node.as<Multiply>() != nullptr) {
    Budget::spend(kWhat, count_of(node.shape), real(x.back()) * kBytesPerMultiplyAdd);
  } else if (const auto* convolve = node.as<Convolve>()) {
    const Shape& kernel = graph.nodes[node.from[1]].shape;
    Budget::spend(kWhat, count_of(convolve->desc.transposed ? x : node.shape),
                  real(count_of(kernel) / kernel[0]) * kBytesPerMultiplyAdd);
  } else if (const auto* pooling = node.as<Pooling>()) {
    double taps = 1;
    for (const PoolAxis& axis : pooling->desc.axes)
      taps *= real(std::max<Index>(1, std::min(axis.kernel, axis.size)));
    Budget::spend(kWhat, count_of(node.shape), taps);
  }
}

// A network would first copy all of a constant, of which a model may take many small parts.
template <typename T>
std::vector<T> part_of(const std::vector<T>& all, const Shape& shape, const Take& take,
                       Index count) {
  const Index inner = count_of({shape.begin() + take.axis + 1, shape.end()});
  std::vector<T> part;
  part.reserve(std::ssize(all) / shape[take.axis] * count);
  for (auto outer = all.begin(); outer != all.end(); outer += shape[take.axis] * inner) {
    for (Index i = 0; i < count; ++i)
      std::copy_n(outer + take.at(i) * inner, inner, std::back_inserter(part));
  }
  return part;
}

Values evaluate(const Graph& graph, const Node& node, const Options& options) {
  if (const auto* take = node.as<Take>()) {
    const Node& source = graph.nodes[node.from[0]];
    const Values& all = *std::get<Constant>(source.kind).values;
    const Index count = node.shape[take->axis];
    return {part_of(all.floats, source.shape, *take, count),
            part_of(all.integers, source.shape, *take, count)};
  }
  spend_on_work(graph, node);
  Graph alone = {{}, {}, {static_cast<int>(node.from.size())}};
  for (const int from : node.from) alone.nodes.push_back(graph.nodes[from]);
  for (int i = 0; int& from : alone.nodes.emplace_back(node).from) from = i++;
  PlanData plan;
  Planner planner(options, plan);
  Schedule schedule = lower(alone, {}, planner.tuning(), WeightStorage::f32, {});
  fit_constants(schedule, planner.tuning());
  const Runner runner(planner, schedule, false);
  Runner::Memory memory = runner.make_memory();
  if (!runner.run(memory, [](Index /*step*/) {}))
    fail(ErrorCode::out_of_range, {"an index is out of range, or an integer is divided by 0"});
  const auto values = [&]<typename T>(const T* first) {
    return std::vector<T>(first, first + count_of(node.shape));
  };
  if (node.type == Type::int64)
    return {{}, values(static_cast<const Index*>(runner.output(memory, 0)))};
  return {values(static_cast<const float*>(runner.output(memory, 0)))};
}

}  // namespace

Constant Builder::fold(const Node& node) {
  const Index count = count_of(node.shape);
  if (count == 0) return {std::make_shared<Values>()};
  if (node.as<Reshape>() != nullptr) return std::get<Constant>(graph.nodes[node.from[0]].kind);
  std::shared_ptr<const Values> fresh;
  const auto* transpose = node.as<Transpose>();
  auto& values = transpose != nullptr ? transposed_[{node.from[0], transpose->order}] : fresh;
  if (values) return {values};
  Budget::spend(kWhat, count * width_of(node.type), kFloatBytes);
  values = std::make_shared<Values>(evaluate(graph, node, options_));
  return {values};
}

}  // namespace turnpike::detail::tensors
