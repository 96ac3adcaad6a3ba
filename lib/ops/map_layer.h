#pragma once

#include "runtime/layer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

// How an operand of a map lies in memory: rows that start `stride` values apart, or one row that
// all share. `part` is the distance between the parts of a row, if it has several.
constexpr Strides per_row(Index stride, Index part = 0) { return {stride, part}; }
constexpr Strides shared(Index part = 0) { return {0, part}; }

// `operands` has an entry for each operand of the program, in order.
inline MapShape map_shape(Program program, Index size, std::initializer_list<Strides> operands) {
  MapShape shape = {std::move(program), size};
  for (int i = 0; i < kMaxOperands; ++i) {
    const bool is_given = i < std::ssize(operands);
    require(is_given || !shape.program.uses(i), {"a program: operand ", i, " has no strides"});
    if (is_given) shape.strides[i] = operands.begin()[i];
  }
  return shape;
}

// Runs a program along rows. The operands are the program's, and the count is that of the rows: 1
// if all operands are shared.
class MapLayer final : public Layer {
 public:
  MapLayer(Planner& planner, std::string name, const MapShape& shape,
           Arithmetic arithmetic = Arithmetic::flushed)
      : kernel_(planner.kernel(shape)), arithmetic_(arithmetic), name_(std::move(name)) {}

  [[nodiscard]] const MapShape& shape() const { return kernel_.shape; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override { return arithmetic_; }
  void run(const Call& call) const noexcept override {
    kernel_({call.operands, call.count, shape().size, shape().strides.data()});
  }

 private:
  Kernel<MapShape> kernel_;
  Arithmetic arithmetic_;
  std::string name_;
};

}  // namespace turnpike::detail
