#pragma once

#include "runtime/layer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

// Runs a program along rows. The operands are the program's, and the count is that of the rows: 1
// if the shape has no row strides.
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
