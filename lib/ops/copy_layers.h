// Copies between layouts that the rows of a formula do not suit. Operands: to, from. The count
// is 1.
#pragma once

#include "ops/copier.h"
#include "runtime/layer.h"

namespace turnpike::detail {

class BoxCopyLayer final : public Layer {
 public:
  // Any number of axes, innermost first.
  BoxCopyLayer(Planner& planner, std::string name, std::vector<Extent> axes);
  // In the unit of product_cost.
  static double cost(const Tuning& tuning, std::vector<Extent> axes);

  [[nodiscard]] std::string name() const override { return name_; }
  void run(const Call& call) const noexcept override {
    walk(call.input(1), call.output(0), axes_.size());
  }

 private:
  void walk(const float* from, float* to, std::size_t axes) const;

  std::string name_;
  std::vector<Extent> axes_;
  Copier copy_;
};

// For places that follow no pattern.
class ListCopyLayer final : public Layer {
 public:
  struct Places {
    std::int32_t to;
    std::int32_t from;
  };

  // The list is copied from each of the starts. An entry stands for so many neighbouring floats.
  ListCopyLayer(std::string name, std::vector<Places> starts, std::vector<Places> list,
                Index floats)
      : name_(std::move(name)),
        starts_(std::move(starts)),
        list_(std::move(list)),
        floats_(floats) {}

  [[nodiscard]] std::string name() const override { return name_; }
  void run(const Call& call) const noexcept override;

 private:
  std::string name_;
  std::vector<Places> starts_;
  std::vector<Places> list_;
  Index floats_;
};

}  // namespace turnpike::detail
