// A formula over tensors that are in memory, its *leaves*.
#pragma once

#include <array>

#include "contract/program.h"
#include "graph/tensors/access.h"

namespace turnpike::detail::tensors {

struct Operation {
  enum class Kind { leaf, number, formula } kind = Kind::leaf;
  Elementwise formula = {};                // a number is the alpha of its function
  std::array<int, 3> from = {-1, -1, -1};  // earlier operations, or else the leaf
  auto operator<=>(const Operation&) const = default;
};
// The last one gives the result.
using Operations = std::vector<Operation>;

struct Expression {
  Operations operations = {};
  std::vector<Access> leaves = {};

  static Expression of(Access leaf) { return {{{.from = {0, -1, -1}}}, {std::move(leaf)}}; }
  static Expression of(float number) {
    return {{{Operation::Kind::number, {{}, {.alpha = number}}}}};
  }
  [[nodiscard]] bool computes() const { return operations.size() > 1; }
  [[nodiscard]] bool is_leaf() const { return !computes() && !leaves.empty(); }

  // These return the number of the operation, and add nothing that is there already.
  int add(const Operation& operation);
  int add(const Access& leaf);
  // The other's leaf number `replaced` stands for the operation `by`.
  int add(const Expression& other, int replaced = -1, int by = -1);
};

// Leaf i is its operand i + 1.
Program program_of(const Operations& operations);
// What they take for one vector, in multiply-adds.
double cost_of(const Operations& operations);
// As in ", add, relu".
std::string names_of(const Operations& operations);

}  // namespace turnpike::detail::tensors
