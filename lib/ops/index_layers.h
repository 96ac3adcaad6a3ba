// Reads and writes at int64 indices that come at run time. A negative one counts from the end, and
// one that is out of range is a Fault.
#pragma once

#include <optional>
#include <vector>

#include "runtime/layer.h"
#include "turnpike/formula.h"

namespace turnpike::detail {

// From [count, size, floats] to [count, indices, floats]. Operands: y, x, the indices.
class GatherLayer final : public Layer {
 public:
  GatherLayer(Index size, Index indices, Index floats)
      : size_(size), indices_(indices), floats_(floats) {}

  [[nodiscard]] std::string name() const override;
  void run(const Call& call) const noexcept override;

 private:
  Index size_;
  Index indices_;
  Index floats_;
};

// Changes parts of y, which is [sizes..., values], in the order given. Operands: y, the indices as
// [count, sizes.size()], and the updates as [count, values].
class ScatterLayer final : public Layer {
 public:
  // `combine` is add, mul, min or max; without it, a part is replaced.
  ScatterLayer(std::vector<Index> sizes, Index values, bool are_integers,
               std::optional<FormulaOp> combine)
      : sizes_(std::move(sizes)), values_(values), are_integers_(are_integers), combine_(combine) {}

  [[nodiscard]] std::string name() const override;
  void run(const Call& call) const noexcept override;

 private:
  std::vector<Index> sizes_;
  Index values_;
  bool are_integers_;
  std::optional<FormulaOp> combine_;
};

}  // namespace turnpike::detail
