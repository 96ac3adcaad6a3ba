// Packs the weights of one pass, and makes the kernels of each way to run it.
#include <cmath>

#include "contract/sequence_schedule.h"
#include "ops/activations.h"
#include "ops/recurrent_stack.h"
#include "ops/recurrent_weights.h"
#include "ops/trace.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

using tracing::StageRecipe;

CellOptions cell_options(const RecurrentDesc& desc, Index direction, const WeightReader& weights) {
  const int used = desc.cell == Cell::lstm ? 3 : desc.cell == Cell::gru ? 2 : 1;
  CellOptions cell = direction == 1 && desc.reverse_activations
                         ? resolve("reverse_activations", *desc.reverse_activations, used)
                         : resolve("activations", desc.activations, used);
  cell.clip = desc.clip && std::isfinite(*desc.clip) ? *desc.clip : 0;
  cell.zoneout_cell = desc.zoneout_cell;
  cell.zoneout_hidden = desc.zoneout_hidden;
  cell.peepholes = weights.has_peepholes();
  cell.coupled = desc.coupled_gates;
  return cell;
}

std::vector<Stage> stages_of(const RecurrentDesc& desc, const WeightReader& weights) {
  if (desc.cell == Cell::rnn) return {Stage::rnn};
  if (desc.cell == Cell::gru) {
    if (weights.resets_after()) return {Stage::gru};
    return {Stage::gru_gates, Stage::gru_candidate};
  }
  if (desc.projection_size == 0) return {Stage::lstm};
  return {Stage::lstm_projected, Stage::projection};
}

class PassBuilder {
 public:
  PassBuilder(Planner& planner, const RecurrentStack& stack, const WeightReader& weights,
              Index direction)
      : planner_(planner),
        stack_(stack),
        desc_(stack.desc),
        weights_(weights),
        lanes_(planner.unit().lanes),
        blocks_(ceil_div(desc_.hidden_size, lanes_)),
        cell_(cell_options(desc_, direction, weights)),
        stages_(stages_of(desc_, weights)) {
    pass_.reverse = direction == 1 || desc_.direction == Direction::reverse;
    pass_.inputs = weights.input_size();
  }

  Pass build(const RecurrentStateDesc* only) && {
    only != nullptr ? build_for(*only) : build_all();
    pass_.peepholes = AlignedBuffer(checked_count("peepholes", {3, stack_.slot_size}));
    for (int j = 0; j < 3; ++j) {
      for (Index unit = 0; unit < desc_.hidden_size; ++unit)
        pass_.peepholes.data()[j * stack_.slot_size + unit] = weights_.peephole(j, unit);
    }
    return std::move(pass_);
  }

 private:
  struct Place {
    int gate;
    Index unit;
  };

  void build_all() {
    const std::optional<SequenceShape> sequence = sequence_shape();
    if (sequence) pass_.sequence = planner_.kernel(*sequence);
    pass_.by_units = products(Orientation::outputs);
    // The backends' gates and chains differ in their last bits, so a pass keeps to one backend.
    const Backend backend = pass_.by_units.stages[0].product.backend();
    if (pass_.sequence.backend != backend) pass_.sequence = {};
    if (pass_.sequence) pack_sequence(pass_.sequence.shape);
    if (pass_.sequence && planner_.tuning().puts_streams_in_lanes(desc_.hidden_size)) {
      pass_.by_streams = products(Orientation::positions);
      if (pass_.by_streams->stages[0].product.backend() != backend) pass_.by_streams.reset();
    }
  }

  // It follows the choices of run_pass. A single step gains from the sequence kernel only if that
  // is its one call.
  void build_for(const RecurrentStateDesc& only) {
    const std::optional<SequenceShape> sequence = sequence_shape();
    Index left = only.batch;
    if (sequence && left >= lanes_ && planner_.tuning().puts_streams_in_lanes(desc_.hidden_size)) {
      const Index vectors = left / lanes_ <= Tuning::kMostPositionRows ? left / lanes_ : 0;
      pass_.by_streams = products(Orientation::positions, vectors, vectors);
      left %= lanes_;
    }
    if (left == 0) return;
    if (!sequence || left >= Tuning::kLeastBatchForTiles ||
        (only.max_steps == 1 && (sequence->inputs == 0 || left < only.batch))) {
      pass_.by_units = products(Orientation::outputs, only.max_steps == 1 ? left : 0, left);
      return;
    }
    pass_.sequence = planner_.kernel(*sequence);
    pack_sequence(*sequence);
    if (sequence->inputs == 0) pass_.by_units.input = input_product(Orientation::outputs, 0);
  }

  // With the rows that their runs will have, if those are known.
  [[nodiscard]] PassProducts products(Orientation orientation, Index input_rows = 0,
                                      Index rows = 0) const {
    PassProducts made = {input_product(orientation, input_rows), {}};
    for (const Stage stage : stages_)
      made.stages.push_back({stage, stage_product(stage, orientation, rows)});
    return made;
  }

  // The input sums lie as the stages' own sums do, with those of a second stage after the first's.
  [[nodiscard]] Product input_product(Orientation orientation, Index rows) const {
    const Index block_units = orientation == Orientation::outputs ? lanes_ : 1;
    const Index per_gate = round_up(desc_.hidden_size, block_units);
    const int first_gates = gate_count(stages_[0]);
    const auto place = [&](Index column) -> Place {
      if (column >= first_gates * per_gate) return {first_gates, column - first_gates * per_gate};
      const Index vector = column / block_units;
      return {static_cast<int>(vector % first_gates),
              vector / first_gates * block_units + column % block_units};
    };
    const ProductDesc product = {
        .taps = {{0, weights_.input_size()}},
        .x_step = lanes_ / block_units,
        .outputs = weights_.gates() * per_gate,
        .orientation = orientation,
        .epilogue = trace(tracing::ElementwiseRecipe{ElementwiseOp::identity}),
        .layouts = {{lanes_}, {}},
        .rows = rows};
    return {planner_, product, weights_.label() + "input weights", desc_.storage,
            [&](int /*gate*/, Index column) {
              const auto [gate, unit] = place(column);
              return with_bias(weights_.input(gate, unit), weights_.early_bias(gate, unit));
            }};
  }

  [[nodiscard]] Product stage_product(Stage stage, Orientation orientation, Index rows) const {
    const bool by_streams = orientation == Orientation::positions;
    const bool projects = stage == Stage::projection;
    const int gates = gate_count(stage);
    ProductDesc product = {
        .taps = {{0, projects ? desc_.hidden_size : stack_.h_size}},
        .x_step = by_streams ? lanes_ : 1,
        .outputs = projects ? stack_.h_size : desc_.hidden_size,
        .gates = gates,
        .orientation = orientation,
        .interleaved_chains = sequence_chains(),
        .epilogue = trace(StageRecipe{stage, cell_, by_streams && cell_.peepholes}),
        .rows = rows};
    for (int gate = 0; gate < gates; ++gate)
      product.started_gates |= starts_from_input_sum(stage, gate) ? 1U << gate : 0;
    const Index slot = by_streams ? desc_.hidden_size * lanes_ : stack_.slot_size;
    product.layouts.resize(StageRecipe::kOperands, {lanes_, slot});
    product.layouts[StageRecipe::kInputSums] = {Index{gates} * lanes_, lanes_};
    product.layouts[StageRecipe::kPeepholes] = {by_streams ? 1 : lanes_, stack_.slot_size};
    return {planner_, product, weights_.label() + (projects ? "projection" : "recurrent weights"),
            desc_.storage, [&](int gate, Index unit) {
              if (projects) return weights_.projection(unit);
              if (stage == Stage::gru_candidate) gate = gate_count(Stage::gru_gates);
              return with_bias(weights_.recurrent(gate, unit), weights_.late_bias(gate, unit));
            }};
  }

  static Column with_bias(Column column, float bias) {
    column.bias = bias;
    return column;
  }

  // A stream must get the same bits from a stage as from the sequence kernel, so a stage takes its
  // sums in that kernel's order.
  [[nodiscard]] int sequence_chains() const {
    if (!pass_.sequence) return 1;
    return pass_.sequence.backend == Backend::jit
               ? schedule_for(pass_.sequence.shape, facts_of(planner_.isa())).chains
               : Tuning::sequence_chains(weights_.gates());
  }

  [[nodiscard]] Index weight_count(const SequenceShape& shape) const {
    const Index last_block = (blocks_ - 1) * lanes_;
    return (last_block + shape.block_lanes(last_block)) * weights_.gates() * shape.rows();
  }

  // Nothing unless the layer is small.
  [[nodiscard]] std::optional<SequenceShape> sequence_shape() const {
    SequenceShape shape = {stages_[0], cell_, weights_.input_size(), desc_.hidden_size, lanes_};
    if (stages_.size() > 1 || shape.units > SequenceShape::kMaxUnits) return {};
    // Few inputs ride along in the shadow of the gates. Many are better off as one matrix product.
    const Tuning& tuning = planner_.tuning();
    const Index most_bytes = tuning.most_sequence_bytes();
    if (shape.inputs > shape.units ||
        weight_count(shape) * kFloatBytes > std::min(tuning.caches.l1, most_bytes))
      shape.inputs = 0;
    if (weight_count(shape) * kFloatBytes > most_bytes) return {};
    return shape;
  }

  void pack_sequence(const SequenceShape& shape) {
    AlignedBuffer packed(weight_count(shape) + kMaxLanes);
    for (Index first = 0; first < shape.units; first += lanes_) {
      const int width = shape.block_lanes(first);
      for (int column = 0; column < weights_.gates() * width; ++column) {
        float* out = packed.data() + shape.block_offset(first) + column;
        fill_sequence_column(shape, {column / width, first + column % width}, out,
                             Index{weights_.gates()} * width);
      }
    }
    pass_.sequence_weights = planner_.keep(std::move(packed), weight_count(shape));
  }

  void fill_sequence_column(const SequenceShape& shape, Place at, float* out,
                            Index row_size) const {
    if (at.unit >= shape.units) return;
    out[SequenceShape::kInputBiasRow * row_size] = weights_.early_bias(at.gate, at.unit);
    out[SequenceShape::kRecurrentBiasRow * row_size] = weights_.late_bias(at.gate, at.unit);
    out[SequenceShape::kPeepholeRow * row_size] = weights_.peephole(at.gate, at.unit);
    out += SequenceShape::kInputRow * row_size;
    for (const auto& [column, depth] : {std::pair{weights_.input(at.gate, at.unit), shape.inputs},
                                        {weights_.recurrent(at.gate, at.unit), shape.units}}) {
      for (Index k = 0; k < depth; ++k, out += row_size)
        *out = as_stored(column.values[k * column.stride], desc_.storage);
    }
  }

  Planner& planner_;
  const RecurrentStack& stack_;
  const RecurrentDesc& desc_;
  const WeightReader& weights_;
  int lanes_;
  Index blocks_;
  CellOptions cell_;
  std::vector<Stage> stages_;
  Pass pass_;
};

}  // namespace

TURNPIKE_COLD Pass make_pass(Planner& planner, const RecurrentStack& stack,
                             const WeightReader& weights, Index direction,
                             const RecurrentStateDesc* only) {
  return PassBuilder(planner, stack, weights, direction).build(only);
}

}  // namespace turnpike::detail
