// Turns a graph of steps into a program: equal steps are shared, unused ones dropped, products
// fused with their sums, and the rest put in an order that needs few slots.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "contract/program.h"

namespace turnpike::detail {

class StepGraph {
 public:
  static constexpr int kNone = -1;

  // A select has its comparison inside, since a mask should not live long: it reads the two values
  // to compare, and then those for yes and no.
  struct Node {
    Opcode op = Opcode::load;
    std::array<int, 4> from = {kNone, kNone, kNone, kNone};  // earlier nodes
    Function function = {};  // for an activation; a constant is its alpha
    int operand = 0;         // for a load or a scalar
    int part = 0;
    Opcode comparison = Opcode::less;
    auto operator<=>(const Node&) const = default;
  };

  // Returns the node's number, which is that of an equal one if there is one.
  int add(Node node);
  [[nodiscard]] Node operator[](int number) const { return nodes_[number]; }

  // Stores results[i] to operand i. All loads come before the first store, so that any result may
  // overwrite any input.
  [[nodiscard]] Program program(const std::vector<int>& results) const;

 private:
  std::vector<Node> nodes_;
  std::map<Node, int> numbers_;
};

}  // namespace turnpike::detail
