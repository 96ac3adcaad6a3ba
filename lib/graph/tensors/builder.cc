// Adds nodes, folds those that are constant, and builds formulas.
#include "graph/tensors/builder.h"

#include <algorithm>

#include "ops/activations.h"
#include "ops/formula_builder.h"
#include "ops/integer_layer.h"
#include "runtime/errors.h"

namespace turnpike::detail::tensors {
namespace {

bool compares(FormulaOp op) { return op >= FormulaOp::less && op <= FormulaOp::not_equal; }

bool has(Type type, FormulaOp op) {
  using enum FormulaOp;
  if (type == Type::float32 || (op >= min && op != pow)) return true;
  return type == Type::int64 && (op <= sign || op >= add);
}

bool has_several_results(const Node& node) {
  const auto* pooling = node.as<Pooling>();
  return node.as<Recur>() != nullptr ||
         (pooling != nullptr && pooling->desc.indices != PoolIndices::none);
}

}  // namespace

Index checked_count_of(const Shape& shape) {
  if (std::ssize(shape) > kMostAxes) {
    fail(ErrorCode::limit_exceeded,
         {"a tensor has ", shape.size(), " axes, expected at most ", kMostAxes});
  }
  Index count = 1;  // of the axes that are not empty
  for (const Index size : shape) {
    if (size < 0)
      fail(ErrorCode::invalid_argument, {"a size is negative in ", to_text(shape).c_str()});
    if (size > kMostValues || (count *= std::max<Index>(size, 1)) > kMostValues) {
      fail(ErrorCode::limit_exceeded,
           {"a tensor has more than ", kMostValues, " values: ", to_text(shape).c_str()});
    }
  }
  return count_of(shape);
}

Builder::Builder(const Options& options) : options_{Backend::highway, options.max_isa} {}

Tensor Builder::input(Type type, Shape shape) {
  const Tensor x = add({Input{}, type, std::move(shape)});
  graph.inputs.push_back(x.number);
  return x;
}

Tensor Builder::constant(Type type, Shape shape, Values values) {
  const auto given = type == Type::int64 ? values.integers.size() : values.floats.size();
  if (static_cast<Index>(given) != checked_count_of(shape))
    fail(ErrorCode::size_mismatch, {"got ", given, " values for ", to_text(shape).c_str()});
  return add({Constant{std::make_shared<Values>(std::move(values))}, type, std::move(shape)});
}

Tensor Builder::floats(Shape shape, std::vector<float> values) {
  return constant(Type::float32, std::move(shape), {std::move(values)});
}

Tensor Builder::integers(Shape shape, Indices values) {
  return constant(Type::int64, std::move(shape), {{}, std::move(values)});
}

Tensor Builder::scalar(Type type, double value) {
  if (type == Type::int64) return integers({}, {to_integer(value)});
  return constant(type, {}, {{static_cast<float>(type == Type::boolean ? value != 0 : value)}});
}

Tensor Builder::add(Node node) {
  if (std::ssize(graph.nodes) == kMostNodes)
    fail(ErrorCode::limit_exceeded, {"the model has more than ", kMostNodes, " operations"});
  const auto is_constant = [&](int n) { return Tensor{this, n}.is_constant(); };
  if (checked_count_of(node.shape) == 0 ||
      (!node.from.empty() && std::ranges::all_of(node.from, is_constant) &&
       !has_several_results(node))) {
    node.kind = fold(node);
    node.from.clear();
  }
  graph.nodes.push_back(std::move(node));
  return {this, static_cast<int>(graph.nodes.size()) - 1};
}

Graph Builder::finish(std::span<const Tensor> outputs) && {
  for (const Tensor output : outputs) graph.outputs.push_back(output.number);
  return std::move(graph);
}

Tensor apply(FormulaOp op, std::initializer_list<Tensor> operands) {
  const Tensor last = *std::rbegin(operands);
  const char* const name = kOpNames[static_cast<std::size_t>(op)];
  Node node = {Elementwise{op}, compares(op) ? Type::boolean : last.type()};
  for (const Tensor x : operands) {
    const Type wanted = op == FormulaOp::select && node.from.empty() ? Type::boolean : last.type();
    require(x.type() == wanted,
            {name, ": got an operand of ", name_of(x.type()), ", expected ", name_of(wanted)});
    node.shape = broadcast(node.shape, x.node().shape);
    node.from.push_back(x.number);
  }
  require(has(last.type(), op), {name, " is not defined for ", name_of(last.type())});
  return last.builder->add(std::move(node));
}

Tensor activate(const Activation& activation, Tensor x) {
  require(x.type() == Type::float32, {"got ", name_of(x.type()), ", expected float32"});
  const Function function = resolve("activation", activation);
  if (function.kind == ActivationKind::identity) return x;
  return x.builder->add({Elementwise{{}, function}, x.type(), x.shape(), {x.number}});
}

Tensor cast(Tensor x, Type type) {
  if (type == x.type()) return x;
  if (type == Type::boolean) return apply(FormulaOp::not_equal, {x, like(x, 0)});
  const bool keeps_bits = type == Type::float32 && x.type() == Type::boolean;
  return x.builder->add(
      {keeps_bits ? Kind(Reshape{}) : Elementwise{}, type, x.shape(), {x.number}});
}

}  // namespace turnpike::detail::tensors
