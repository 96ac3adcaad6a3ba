#include "ops/formula_layer.h"

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/parallel.h"

namespace turnpike::detail {
namespace {

using Costs = Tuning::Formulas;

// Each axis that is left after merging has a size of at least 2, and their product is an Index.
constexpr std::size_t kMostAxes = 63;
// Copies of a value are written this many at a time, so a buffer needs some room past its end.
constexpr Index kCopiesAtOnce = 4;

constexpr Index buffer_size(Index tile) { return round_up(tile + kCopiesAtOnce - 1, kMaxLanes); }

// Innermost first, by the strides of operand `lead`. std::vector<FormulaAxis> that every operand
// walks as one are merged, and those of size 1 are left out, unless there is no other.
std::vector<FormulaAxis> simplified(std::vector<FormulaAxis> axes, int lead) {
  std::vector<FormulaAxis> merged;
  while (!axes.empty()) {
    const auto inner = std::ranges::min_element(
        axes, {}, [&](const FormulaAxis& axis) { return std::abs(axis.strides[lead]); });
    bool continues = !merged.empty();
    for (int i = 0; continues && i < kMaxOperands; ++i)
      continues = inner->strides[i] == merged.back().strides[i] * merged.back().size;
    if (continues) {
      merged.back().size *= inner->size;
    } else if (inner->size != 1) {
      merged.push_back(*inner);
    }
    axes.erase(inner);
  }
  if (merged.empty()) merged.emplace_back();
  return merged;
}

// A tile has all of the axes below `axis`, and `steps` of that one.
struct Cut {
  std::size_t axis;
  Index steps;
};

enum class Access { adjacent, same, buffered };

void gather(const float* from, std::span<const Index> offsets, Index copies, float* to) {
  if (copies == 1) {
    // One wide store for four values: the kernel's loads wait less for those.
    std::size_t i = 0;
    for (; i + 4 <= offsets.size(); i += 4) {
      const float four[] = {from[offsets[i]], from[offsets[i + 1]], from[offsets[i + 2]],
                            from[offsets[i + 3]]};
      std::memcpy(to + i, four, sizeof(four));
    }
    for (; i < offsets.size(); ++i) to[i] = from[offsets[i]];
    return;
  }
  for (const Index offset : offsets) {
    const float value = from[offset];
    const float repeated[kCopiesAtOnce] = {value, value, value, value};
    for (Index i = 0; i < copies; i += kCopiesAtOnce)
      std::memcpy(to + i, repeated, sizeof(repeated));
    to += copies;
  }
}

void scatter(const float* from, std::span<const Index> offsets, float* to) {
  for (const Index offset : offsets) to[offset] = *from++;
}

}  // namespace

struct FormulaLayer::Planning {
  FormulaLayer& layer;
  Planner& planner;
  const Program& program;
  std::vector<FormulaAxis> axes = {};
  std::array<bool, kMaxOperands> loads = {};
  std::array<bool, kMaxOperands> stores = {};
  double vector_cost = 0;
  double values = 1;

  [[nodiscard]] Index tile_size(Cut cut) const {
    Index size = cut.steps;
    for (std::size_t a = 0; a < cut.axis; ++a) size *= axes[a].size;
    return size;
  }

  [[nodiscard]] Access access(Cut cut, int operand) const {
    bool is_adjacent = true;
    bool is_same = !stores[operand];
    Index size = 1;
    for (std::size_t a = 0; a < cut.axis + (cut.steps > 1 ? 1 : 0); size *= axes[a++].size) {
      is_adjacent = is_adjacent && axes[a].strides[operand] == size;
      is_same = is_same && axes[a].strides[operand] == 0;
    }
    if (!loads[operand] && !stores[operand]) return Access::same;
    return is_same ? Access::same : is_adjacent ? Access::adjacent : Access::buffered;
  }

  [[nodiscard]] Index count_buffered(Cut cut) const {
    Index count = 0;
    for (int i = 0; i < layer.operands_; ++i) count += access(cut, i) == Access::buffered ? 1 : 0;
    return count;
  }

  // The longest tile of at most `most` values, in whole pairs of vectors if that can be.
  [[nodiscard]] Cut cut_within(Index most) const {
    std::size_t axis = 0;
    Index inner = 1;
    while (axis + 1 < axes.size() && axes[axis].size <= most / inner) inner *= axes[axis++].size;
    const Index pair = Index{2} * planner.unit().lanes;
    const Index multiple = pair / std::gcd(inner, pair);
    const Index steps = most / inner;
    if (steps >= axes[axis].size) return {axis, axes[axis].size};
    return {axis, steps < multiple ? steps : steps / multiple * multiple};
  }

  // In cycles, for each value. Infinite if the buffers do not fit.
  [[nodiscard]] double cost(Cut cut) const {
    const Index lanes = planner.unit().lanes;
    const Index size = tile_size(cut);
    const Index buffered = count_buffered(cut);
    if (buffered > 0 && buffered * buffer_size(size) > Costs::kBufferFloats) return kNever;
    const bool is_whole = cut.steps == axes[cut.axis].size;
    const std::size_t row_axis = std::min(cut.axis + (is_whole ? 1 : 0), axes.size() - 1);
    const double rows = !is_whole ? static_cast<double>(ceil_div(axes[row_axis].size, cut.steps))
                        : row_axis > cut.axis ? static_cast<double>(axes[row_axis].size)
                                              : 1;
    const bool is_generated = planner.may_generate();
    double cycles =
        static_cast<double>(ceil_div(size, lanes)) * vector_cost * (is_generated ? 1 : 2) +
        layer.operands_ * Costs::row_cost(is_generated, size % lanes != 0);
    double calls = 1 / rows;
    for (int i = 0; i < layer.operands_; ++i) {
      if (access(cut, i) != Access::buffered) continue;
      const Index copies = copies_of(cut, i);
      const Index stores = size / copies * ceil_div(copies, kCopiesAtOnce);
      const double gather = Costs::kGather * static_cast<double>(stores);
      const bool is_reused = axes[row_axis].strides[i] == 0;
      cycles += is_reused ? gather / rows : gather;
      if (!is_reused) calls = 1;
    }
    return (cycles + calls * Costs::call_cost(is_generated)) / static_cast<double>(size);
  }

  [[nodiscard]] Index copies_of(Cut cut, int operand) const {
    return cut.axis > 0 && axes[0].strides[operand] == 0 ? axes[0].size : 1;
  }

  // The innermost axis as it is, unless a tile over several axes, or a shorter one, is cheaper.
  [[nodiscard]] Cut best_cut() const {
    Cut best = {0, axes[0].size};
    if (count_buffered(best) == 0 && best.steps >= Costs::kReusedTile) {
      const Index rows = static_cast<Index>(values) / best.steps;
      const Index tasks =
          task_count(planner.executor(), ceil_div(best.steps, Costs::kStretch) * rows, work());
      // With few rows for each thread, their shares would be uneven.
      if (tasks > 1 && rows < 4 * tasks) best.steps = std::min(best.steps, Costs::kStretch);
      return best;
    }
    for (const Index most : {Costs::kTile, Costs::kReusedTile, Costs::kShortestTile}) {
      if (const Cut cut = cut_within(most); cost(cut) < cost(best)) best = cut;
    }
    return best;
  }

  [[nodiscard]] double work() const {
    return values * std::max(vector_cost / planner.unit().lanes * Costs::kWorkPerCycle,
                             layer.operands_ * Tuning::kWorkPerStreamedValue);
  }

  [[nodiscard]] Buffered buffered(Cut cut, int operand) const {
    Buffered result = {operand, loads[operand], stores[operand], copies_of(cut, operand), {}};
    result.offsets.resize(tile_size(cut) / result.copies);
    for (Index i = 0; i < std::ssize(result.offsets); ++i) {
      Index place = i * result.copies;
      for (std::size_t a = 0; a <= cut.axis; place /= axes[a++].size)
        result.offsets[i] += place % axes[a].size * axes[a].strides[operand];
    }
    return result;
  }

  // `count` tiles along the axis that is cut, from step `first` on.
  void add_pass(Cut cut, Index first, Index count) const {
    Pass& pass = layer.passes_.emplace_back();
    FormulaAxis along = {count};
    for (int i = 0; i < layer.operands_; ++i) {
      pass.starts[i] = first * axes[cut.axis].strides[i];
      along.strides[i] = count > 1 ? cut.steps * axes[cut.axis].strides[i] : 0;
    }
    if (count > 1 || cut.axis + 1 == axes.size()) pass.outer.push_back(along);
    for (std::size_t a = cut.axis + 1; a < axes.size(); ++a) pass.outer.push_back(axes[a]);
    pass.tiles = 1;
    for (const FormulaAxis& axis : pass.outer) pass.tiles *= axis.size;

    MapShape shape = {program, tile_size(cut)};
    for (Step& step : shape.program.steps) {
      if (step.op != Opcode::load || access(cut, step.operand) != Access::same) continue;
      step.op = Opcode::scalar;
      shape.program.compiled = Program::kInterpreted;
    }
    for (int i = 0; i < layer.operands_; ++i) {
      if (access(cut, i) == Access::buffered) {
        pass.buffered.push_back(buffered(cut, i));
      } else {
        shape.strides[i].row = pass.outer[0].strides[i];
      }
    }
    pass.tasks = task_count(planner.executor(), pass.tiles,
                            work() * static_cast<double>(pass.tiles * shape.size) / values);
    pass.kernel = planner.kernel(shape);
  }

  static constexpr double kNever = std::numeric_limits<double>::infinity();
};

TURNPIKE_COLD FormulaLayer::FormulaLayer(Planner& planner, std::string name, const Program& program,
                                         std::vector<FormulaAxis> axes)
    : name_(std::move(name)), executor_(planner.executor()) {
  Planning plan = {*this, planner, program};
  int lead = kMaxOperands - 1;
  bool is_heavy = false;
  for (const Step& step : program.steps) {
    is_heavy = is_heavy || step.is_heavy();
    plan.vector_cost += step.is_heavy() ? Costs::kHeavyStep : Costs::kLightStep;
    if (step.op > Opcode::store) continue;
    operands_ = std::max(operands_, step.operand + 1);
    (step.op == Opcode::store ? plan.stores : plan.loads)[step.operand] = true;
    if (step.op == Opcode::store) lead = std::min<int>(lead, step.operand);
  }
  for (FormulaAxis& axis : axes) {
    plan.values *= static_cast<double>(axis.size);
    // An input that the program ignores should not keep axes apart.
    for (int i = 0; i < kMaxOperands; ++i)
      axis.strides[i] *= plan.loads[i] || plan.stores[i] ? 1 : 0;
  }
  if (std::ranges::count(axes, 0, &FormulaAxis::size) > 0) return;
  // Plain arithmetic keeps subnormal numbers, as the simple elementwise ops do.
  if (is_heavy)
    arithmetic_ = single_pass(static_cast<Index>(plan.values), Tuning::kAdditionsPerActivation);

  plan.axes = simplified(std::move(axes), lead);
  const Cut cut = plan.best_cut();
  const Index size = plan.axes[cut.axis].size;
  plan.add_pass(cut, 0, size / cut.steps);
  if (size % cut.steps != 0)
    plan.add_pass({cut.axis, size % cut.steps}, size - size % cut.steps, 1);
  const Pass& pass = passes_.front();
  is_one_call_ =
      passes_.size() == 1 && pass.outer.size() == 1 && pass.buffered.empty() && pass.tasks == 1;
}

void FormulaLayer::run_passes(const void* const* operands) const {
  for (const Pass& pass : passes_) {
    split(executor_, pass.tasks, pass.tiles,
          [&](Index begin, Index end) { run_tiles(pass, operands, begin, end); });
  }
}

void FormulaLayer::run_tiles(const Pass& pass, const void* const* operands, Index begin,
                             Index end) const {
  const std::size_t axes = pass.outer.size();
  Index place[kMostAxes];
  Index before = begin;
  for (std::size_t a = 0; a < axes; ++a) {
    place[a] = before == 0 ? 0 : before % pass.outer[a].size;
    if (before != 0) before /= pass.outer[a].size;
  }
  for (Index left = end - begin; left > 0;) {
    const void* first[kMaxOperands];
    for (int i = 0; i < operands_; ++i) {
      Index offset = pass.starts[i];
      for (std::size_t a = 0; a < axes; ++a) offset += place[a] * pass.outer[a].strides[i];
      first[i] = static_cast<const float*>(operands[i]) + offset;
    }
    const Index rows = std::min(left, pass.outer[0].size - place[0]);
    if (pass.buffered.empty()) {
      pass.kernel({first, rows, pass.kernel.shape.size, pass.kernel.shape.strides.data()});
    } else {
      run_buffered(pass, first, rows);
    }
    left -= rows;
    place[0] = 0;
    for (std::size_t a = 1; a < axes && ++place[a] == pass.outer[a].size; ++a) place[a] = 0;
  }
}

// Not inlined, so that only passes with buffers pay for their stack.
TURNPIKE_NOINLINE void FormulaLayer::run_buffered(const Pass& pass, const void* const* first,
                                                  Index rows) const {
  alignas(kCacheLine) float buffers[Costs::kBufferFloats];
  const MapShape& shape = pass.kernel.shape;
  const auto& strides = pass.outer[0].strides;
  // If no buffer changes from row to row, one call takes them all.
  const bool are_reused = std::ranges::all_of(
      pass.buffered, [&](const Buffered& b) { return strides[b.operand] == 0; });
  for (Index row = 0; row < (are_reused ? 1 : rows); ++row) {
    const void* operands[kMaxOperands];
    const auto tile_of = [&](int i) {
      return static_cast<float*>(const_cast<void*>(first[i])) + row * strides[i];
    };
    for (int i = 0; i < operands_; ++i) operands[i] = tile_of(i);
    float* buffer = buffers;
    for (const Buffered& b : pass.buffered) {
      if (b.is_loaded && (row == 0 || strides[b.operand] != 0))
        gather(tile_of(b.operand), b.offsets, b.copies, buffer);
      operands[b.operand] = std::exchange(buffer, buffer + buffer_size(shape.size));
    }
    pass.kernel({operands, are_reused ? rows : 1, shape.size, shape.strides.data()});
    for (const Buffered& b : pass.buffered) {
      if (b.is_stored)
        scatter(static_cast<const float*>(operands[b.operand]), b.offsets, tile_of(b.operand));
    }
  }
}

}  // namespace turnpike::detail
