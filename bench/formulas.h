// The expressions that a formula case can name.
#pragma once

#include "bench/problem.h"

namespace bench {

// What an input gives a value for, in a result of rows by n.
enum class Operand { each_value, each_column, each_row, all };

std::vector<Index> shape_of(Operand operand, Index rows, Index n);

struct NamedFormula {
  using Terms = std::vector<tp::Term>;

  std::string name;
  std::vector<Operand> operands;
  Terms (*results)(const Terms& inputs);

  // If not, the case has no rows.
  [[nodiscard]] bool broadcasts_vectors() const;
};

}  // namespace bench
