// Lowers the nodes that are one layer of lib/ops, which needs its operands without gaps.
#include <algorithm>

#include "graph/tensors/arena.h"
#include "graph/tensors/lowering.h"
#include "ops/index_layers.h"
#include "ops/normalize_layers.h"
#include "ops/pool_layer.h"
#include "ops/reduction_layers.h"
#include "ops/sequence_layer.h"

namespace turnpike::detail::tensors {
namespace {

// A tensor as [outer, size, inner], where the size is that of some axes which lie together.
struct Around {
  Index outer = 1;
  Index size = 1;
  Index inner = 1;
  bool lie_together = true;

  Around(const Shape& shape, const Indices& order, const Indices& axes) {
    for (const Index a : order) {
      const bool is_among = std::ranges::count(axes, a) != 0;
      lie_together = lie_together && !(is_among && shape[a] > 1 && inner > 1);
      (is_among ? size : size == 1 ? outer : inner) *= shape[a];
    }
  }
};

// For a layer that has no generator.
template <typename LayerType, typename... Arguments>
MakeLayer on_highway(const Arguments&... arguments) {
  return [=](Planner& planner, const Job& /*job*/) {
    return planner.on_highway([&] { return std::make_unique<LayerType>(planner, arguments...); });
  };
}

Index count_between(const Shape& shape, Index first, Index end) {
  return count_of({shape.begin() + first, shape.begin() + end});
}

}  // namespace

Indices Lowerer::order_with(int n, const Indices& axes, bool innermost) {
  const Pieces& pieces = tensors_[n];
  Indices order = best_order(pieces);
  if (pieces.size() == 1 && pieces[0].expression.is_leaf())
    order = order_of(pieces[0].expression.leaves[0]);
  const Around around(graph_.nodes[n].shape, order, axes);
  if (!around.lie_together || (innermost && around.inner > 1))
    std::stable_partition(order.begin(), order.end(),
                          [&](Index a) { return std::ranges::count(axes, a) == 0; });
  return order;
}

Pieces Lowerer::lower(const Node& node, const Reduce& kind) {
  const Indices order = order_with(node.from[0], kind.axes, false);
  const Around around(source(node, 0).shape, order, kind.axes);
  const Access x = stored(node.from[0], order);
  const Access y = schedule_.add_store(node.type, node.shape, order);
  const ReductionDesc desc = {kind.kind, around.size, 1, around.inner};
  add_fixed({x, y}, around.outer, [=](Planner& planner, const Job& /*job*/) {
    return std::make_unique<ReductionLayer>(planner, desc);
  });
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Softmax& kind) {
  const Indices order = order_with(node.from[0], {kind.axis}, false);
  const Around around(node.shape, order, {kind.axis});
  const Access x = stored(node.from[0], order);
  const Access y = schedule_.add_store(node.type, node.shape, order);
  add_fixed({x, y}, around.outer,
            on_highway<SoftmaxLayer>(
                SoftmaxDesc{.size = around.size, .inner_size = around.inner, .log = kind.log}));
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Normalize& kind) {
  const Indices order = order_with(node.from[0], kind.axes, true);
  const Around around(node.shape, order, kind.axes);
  const Access x = stored(node.from[0], order);
  const Access y = schedule_.add_store(node.type, node.shape, order);
  add_fixed({x, y}, around.outer,
            on_highway<LayerNormLayer>(
                LayerNormDesc{.size = around.size, .epsilon = kind.epsilon, .rms = kind.rms},
                LayerNormWeights{}));
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Pooling& kind) {
  PoolDesc desc = kind.desc;
  Indices order = range(0, std::ssize(node.shape));
  desc.layout = Layout::channels_first;
  if (best_order(tensors_[node.from[0]]).back() == 1) {
    desc.layout = Layout::channels_last;
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  std::vector<Access> operands = {stored(node.from[0], order)};
  const Access y = operands.emplace_back(schedule_.add_store(node.type, node.shape, order));
  if (desc.indices != PoolIndices::none)
    extras_[current_] = {
        operands.emplace_back(schedule_.add_store(Type::int64, node.shape, order))};
  add_fixed(std::move(operands), node.shape[0], [=](Planner& planner, const Job& /*job*/) {
    return std::make_unique<PoolLayer>(planner, desc, false);
  });
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Gather& kind) {
  const Shape& shape = source(node, 0).shape;
  const Access x = stored(node.from[0], range(0, std::ssize(shape)));
  const Access indices = stored(node.from[1], range(0, std::ssize(source(node, 1).shape)));
  const Access y = schedule_.add_store(node.type, node.shape, range(0, std::ssize(node.shape)));
  add_fixed({y, x, indices}, count_between(shape, 0, kind.axis),
            [size = shape[kind.axis], count = count_of(indices.shape()),
             floats = count_between(shape, kind.axis + 1, std::ssize(shape)) * width_of(node.type)](
                Planner& /*planner*/, const Job& /*job*/) {
              return std::make_unique<GatherLayer>(size, count, floats);
            });
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Scatter& kind) {
  const Index rank = std::ssize(node.shape);
  const Index depth = source(node, 1).shape.back();
  const Access y = store(node.type, node.shape, tensors_[node.from[0]], range(0, rank));
  schedule_.stores[y.store].is_overwritten = true;
  const Access updates = stored(node.from[2], range(0, std::ssize(source(node, 2).shape)));
  const Access indices =
      depth == 0 ? updates : stored(node.from[1], range(0, std::ssize(source(node, 1).shape)));
  const Index values = count_between(node.shape, depth, rank);
  add_fixed({y, indices, updates}, count_of(updates.shape()) / values,
            [=, sizes = Shape(node.shape.begin(), node.shape.begin() + depth),
             are_integers = node.type == Type::int64](Planner& /*planner*/, const Job& /*job*/) {
              return std::make_unique<ScatterLayer>(sizes, values, are_integers, kind.combine);
            });
  return whole(y);
}

Pieces Lowerer::lower(const Node& node, const Recur& kind) {
  RecurrentDesc desc = kind.desc;
  desc.storage = schedule_.storage;
  const Shape& shape = source(node, 0).shape;
  Indices order = order_with(node.from[0], {2}, true);
  std::erase(order, 2);
  if (order[0] == 1) desc.layout = SequenceLayout::batch_major;
  const Access x = stored(node.from[0], {order[0], order[1], 2});
  const Access y = schedule_.add_store(node.type, node.shape, {order[0], order[1], 2, 3});

  const Shape& sizes = source(node, 1).shape;
  const Index values = count_of(sizes);
  const Access state = schedule_.add_store(node.type, {SequenceLayer::state_size(values)}, {0});
  schedule_.stores.back().is_overwritten = true;
  for (int part = 0; part < (desc.cell == Cell::lstm ? 2 : 1); ++part) {
    Access access = dense(state.store, sizes, {0, 1, 2});
    access.offset = part * SequenceLayer::c_offset(values);
    write(access, tensors_[node.from[1 + part]]);
    extras_[current_].push_back(std::move(access));
  }
  std::vector<Access> operands = {x, y, state};
  if (count_of(source(node, 3).shape) > 0) operands.push_back(stored(node.from[3], {0}));

  const auto floats = [&](int i) -> std::span<const float> {
    return std::get<Constant>(source(node, i).kind).values->floats;
  };
  const RecurrentWeights weights = {.format = WeightFormat::onnx,
                                    .input = floats(4),
                                    .recurrent = floats(5),
                                    .bias = floats(6),
                                    .peepholes = floats(7)};
  const RecurrentStateDesc streams = {.batch = shape[1], .max_steps = shape[0]};
  add_fixed(std::move(operands), shape[0], [=](Planner& planner, const Job& /*job*/) {
    return std::make_unique<SequenceLayer>(planner, desc, weights, streams);
  });
  return whole(y);
}

}  // namespace turnpike::detail::tensors
