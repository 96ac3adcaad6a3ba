// Runs a program over any number of axes, on operands with any strides.
#pragma once

#include <vector>

#include "runtime/layer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

struct FormulaAxis {
  Index size = 1;
  // For each operand, in values. 0 broadcasts an input, and a negative stride walks backwards.
  std::array<Index, kMaxOperands> strides = {};
};

// The operands are the program's, and each points at its value for index 0 on every axis. The count
// is 1. The program only loads and stores part 0; the layer turns loads into scalars where it can.
// The values of a result do not overlap, and it overlaps an input only if it is exactly that input.
class FormulaLayer final : public Layer {
 public:
  // The axes may come in any order.
  FormulaLayer(Planner& planner, std::string name, const Program& program,
               std::vector<FormulaAxis> axes);

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Arithmetic arithmetic(Index /*count*/) const override { return arithmetic_; }
  void run(const Call& call) const noexcept override {
    if (!is_one_call_) return run_passes(call.operands);
    const Pass& pass = passes_.front();
    pass.kernel(
        {call.operands, pass.tiles, pass.kernel.shape.size, pass.kernel.shape.strides.data()});
  }

 private:
  // A *tile* is the values of the inner axes that the kernel takes as one row. An operand whose
  // values in it are neither side by side nor all the same goes through a buffer.
  struct Buffered {
    int operand;
    bool is_loaded;
    bool is_stored;
    Index copies;                // of each value that is gathered
    std::vector<Index> offsets;  // of those values, from the start of the tile
  };
  // Tiles of one size. An axis that tiles do not divide leaves a second pass for its end.
  struct Pass {
    Kernel<MapShape> kernel;
    std::array<Index, kMaxOperands> starts;
    std::vector<FormulaAxis> outer;  // the kernel's rows first
    std::vector<Buffered> buffered;
    Index tiles;
    Index tasks;
  };
  struct Planning;

  void run_passes(const void* const* operands) const;
  void run_tiles(const Pass& pass, const void* const* operands, Index begin, Index end) const;
  void run_buffered(const Pass& pass, const void* const* first, Index rows) const;

  std::string name_;
  Executor executor_;
  int operands_ = 0;
  Arithmetic arithmetic_ = Arithmetic::nearest;
  std::vector<Pass> passes_;
  bool is_one_call_ = false;
};

}  // namespace turnpike::detail
