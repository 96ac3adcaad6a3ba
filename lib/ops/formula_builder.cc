#include "ops/formula_builder.h"

#include "ops/activations.h"
#include "runtime/validation.h"

namespace turnpike {
namespace detail {

// Works through a list, since a long chain of terms would overflow the stack of a recursion.
TermNode::~TermNode() {
  Pointer list;
  const auto release_operands = [&](const TermNode& node) {
    for (Pointer& operand : node.from) {
      if (operand.use_count() == 1) {
        operand->next_to_free = std::move(list);
        list = operand;
      }
      operand.reset();
    }
  };
  release_operands(*this);
  while (list) {
    const Pointer node = std::move(list);
    list = std::move(node->next_to_free);
    release_operands(*node);
  }
}

template <typename Fill>
Term TermNode::make(const Fill& fill) noexcept {
  Term term;
  try {
    const auto node = std::make_shared<TermNode>();
    try {
      node->kind = fill(*node);
    } catch (const Failure& failure) {
      node->mistake = std::make_unique<Status>(failure.status);
    }
    term.node_ = node;
  } catch (const std::bad_alloc&) {
    term.out_of_memory_ = true;
  }
  return term;
}

namespace {

void link(TermNode& node, std::span<const Term> terms) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (const Status status = terms[i].status(); !status) throw Failure(status);
    node.from[i] = TermNode::of(terms[i]);
  }
}

}  // namespace
}  // namespace detail

using namespace detail;

Status Term::status() const noexcept {
  if (out_of_memory_) return error(ErrorCode::out_of_memory, {"out of memory"});
  if (!node_) {
    return error(ErrorCode::invalid_argument,
                 {"got an empty term, expected an input, a number, or an operation on those"});
  }
  return node_->mistake ? *node_->mistake : Status();
}

FormulaBuilder::FormulaBuilder() noexcept : parts_(new (std::nothrow) FormulaParts) {}
FormulaBuilder::~FormulaBuilder() = default;

Term FormulaBuilder::input(std::span<const std::int64_t> shape) noexcept {
  Term term = TermNode::make([](TermNode& /*node*/) { return TermNode::Kind::input; });
  try {
    if (parts_) parts_->shapes.emplace_back(shape.begin(), shape.end());
    if (parts_) parts_->inputs.push_back(term);
  } catch (const std::exception&) {
    parts_.reset();
  }
  return term;
}

void FormulaBuilder::result(const Term& term) noexcept {
  try {
    if (parts_) parts_->results.push_back(term);
  } catch (const std::exception&) {
    parts_.reset();
  }
}

Term FormulaBuilder::constant(float value) noexcept {
  return TermNode::make([&](TermNode& node) {
    node.function.alpha = value;
    return TermNode::Kind::constant;
  });
}

Term FormulaBuilder::apply(FormulaOp op, std::span<const Term> terms) noexcept {
  return TermNode::make([&](TermNode& node) {
    check_enum("op", op, FormulaOp::select);
    const std::size_t arity = op < FormulaOp::add ? 1 : op < FormulaOp::select ? 2 : 3;
    require(terms.size() == arity,
            {kOpNames[static_cast<int>(op)], ": got ", terms.size(), " terms, expected ", arity});
    node.op = op;
    link(node, terms);
    return TermNode::Kind::operation;
  });
}

Term FormulaBuilder::activate(const Activation& activation, const Term& term) noexcept {
  return TermNode::make([&](TermNode& node) {
    link(node, {&term, 1});
    node.function = resolve("activation", activation);
    return TermNode::Kind::activation;
  });
}

}  // namespace turnpike
