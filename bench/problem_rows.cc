// The cases of reductions, adaptive pooling and embedding bags.
#include <algorithm>
#include <stdexcept>

#include "bench/problem.h"

namespace bench {

void Problem::read_reduction(Spec& spec) {
  using enum tp::ReductionOp;
  family = Family::reduction;
  const std::map<std::string, tp::ReductionOp> ops = {{"sum", sum},       {"mean", mean},
                                                      {"max", max},       {"min", min},
                                                      {"argmax", argmax}, {"argmin", argmin}};
  reduction = ops.at(op);
  rows = spec.number("rows", 1);
  n = spec.number("n");
  k = spec.number("inner", 1);
  in = {add({rows, n, k})};
  if (reduction == argmax || reduction == argmin) {
    positions.resize(rows * k);
  } else {
    out = add({rows, k});
  }
}

Window adaptive_window(Index size, Index outputs, Index i) {
  const Index first = i * size / outputs;
  return {first, ((i + 1) * size + outputs - 1) / outputs - first};
}

void Problem::read_adaptive_pool(Spec& spec) {
  family = Family::pool;
  op = op == "adaptive_maxpool" ? "maxpool" : "avgpool";
  read_shape(spec);
  pool.kind = op == "maxpool" ? tp::PoolKind::max : tp::PoolKind::average;
  const std::vector<Index> outputs = spec.sizes("out", pool_shape.rank);
  tp::PoolDesc desc = pool;
  std::ranges::copy(outputs, desc.adaptive);
  const auto plan = tp::Pool::create(desc, {.backend = tp::Backend::highway});
  if (!plan) throw std::runtime_error(plan.error().message());
  adaptive = desc;
  pool_shape = plan->shape();
  in = {add({rows, static_cast<Index>(pool_shape.input_values)}, read_signal(spec))};
  out = add({rows, static_cast<Index>(pool_shape.output_values)});

  for (std::size_t axis = 0; axis < outputs.size(); ++axis) {
    tp::PoolAxis& a = pool.axes[axis];
    a.kernel = adaptive_window(a.size, outputs[axis], 0).taps;
    a.stride = std::max<Index>(a.size / outputs[axis], 1);
    for (Index i = 0; i < outputs[axis]; ++i) {
      const Window window = adaptive_window(a.size, outputs[axis], i);
      uneven = uneven || window.first != i * a.stride || window.taps != a.kernel;
    }
  }
}

// `rows` bags, each of `steps` rows of a table of k by n.
void Problem::read_embedding_bag(Spec& spec) {
  k = spec.number("table");
  n = spec.number("width");
  rows = spec.number("bags");
  steps = spec.number("height");
  bag = static_cast<tp::EmbeddingBagKind>(spec.choice("mode", {"sum", "mean", "max"}));
  if (rows * steps > Index{1} << 29)
    throw std::runtime_error("the indices would be over 4 GiB, which is the benchmark's limit");
  in = {add({k, n})};
  out = add({rows, n});
  test::Random random(2);
  for (Index i = 0; i < rows * steps; ++i) indices.push_back(random.between(0, k - 1));
  bytes = 4.0 * static_cast<double>((std::min(rows * steps, k) + rows) * n);
}

}  // namespace bench
