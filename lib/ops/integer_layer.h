// One elementwise operation that reads or writes int64. Networks do little of that, and it has to
// be exact, so it takes a value at a time.
#pragma once

#include <optional>

#include "ops/formula_layer.h"
#include "turnpike/formula.h"

namespace turnpike::detail {

// Truncates. Beyond the range it gives the nearest end, and for NaN 0.
Index to_integer(double value);
// Of add, mul, min and max, which cannot fail. It wraps around.
Index combine_integers(FormulaOp op, Index a, Index b);

// Operands: the result and up to three inputs, each of floats or of integers. The count is 1.
class IntegerLayer final : public Layer {
 public:
  struct Operand {
    int number;  // in the Call and in the axes
    bool is_integer;
  };

  // Without an operation it converts. The axes come innermost first, and there is at least one.
  IntegerLayer(std::string name, std::optional<FormulaOp> op, std::vector<Operand> operands,
               std::vector<FormulaAxis> axes)
      : name_(std::move(name)), op_(op), operands_(std::move(operands)), axes_(std::move(axes)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void run(const Call& call) const noexcept override { walk(call, axes_.size() - 1, {}); }

 private:
  using Offsets = std::array<Index, 4>;

  void walk(const Call& call, std::size_t axis, Offsets offsets) const;
  void run_piece(const Call& call, const Offsets& offsets, Index count) const;

  std::string name_;
  std::optional<FormulaOp> op_;
  std::vector<Operand> operands_;
  std::vector<FormulaAxis> axes_;
};

}  // namespace turnpike::detail
