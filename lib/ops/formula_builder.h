// What a Term and a FormulaBuilder hold.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "contract/cell.h"
#include "turnpike/formula.h"

namespace turnpike::detail {

inline constexpr std::array kOpNames = {
    "neg", "abs", "sign", "floor",      "ceil",    "round",         "sqrt",  "exp",       "log",
    "erf", "sin", "cos",  "atan",       "add",     "sub",           "mul",   "div",       "min",
    "max", "pow", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "select"};
static_assert(kOpNames.size() == static_cast<std::size_t>(FormulaOp::select) + 1);

// Nodes do not change once they are made, so terms share them freely.
struct TermNode {
  using Pointer = std::shared_ptr<const TermNode>;
  enum class Kind { mistake, input, constant, operation, activation };

  TermNode() = default;
  TermNode(const TermNode&) = delete;
  TermNode& operator=(const TermNode&) = delete;
  ~TermNode();

  static const Pointer& of(const Term& term) { return term.node_; }
  // The term of a node that fill(node) fills in, or of the Failure that it throws.
  template <typename Fill>
  static Term make(const Fill& fill) noexcept;

  Kind kind = Kind::mistake;
  FormulaOp op = {};
  Function function = {};  // for an activation; a constant is its alpha
  std::unique_ptr<Status> mistake;
  // Only the destructor changes these.
  mutable std::array<Pointer, 3> from = {};
  mutable Pointer next_to_free;
};

struct FormulaParts {
  std::vector<std::vector<Index>> shapes;  // of the inputs
  std::vector<Term> inputs;
  std::vector<Term> results;
};

}  // namespace turnpike::detail
