// Checks a recurrent descriptor, and packs and plans each pass.
#include <cmath>

#include "ops/activations.h"
#include "ops/recurrent_plan.h"
#include "ops/recurrent_weights.h"
#include "runtime/validation.h"

namespace turnpike {
namespace {

using namespace detail;

// The L1 data cache of nearly every CPU that we serve.
constexpr Index kL1Bytes = Index{32} * 1024;

// Up to this size of weights, a time loop in one kernel saves more than it loses by reading them
// from L2. Generated code has an instruction for each vector of them, so narrow vectors get less.
constexpr Index most_sequence_bytes(Index lanes) {
  return std::clamp(2048 * lanes * kFloatBytes, kL1Bytes, kL1Bytes * 5 / 2);
}

void check_desc(const RecurrentDesc& desc) {
  check_enum("cell", desc.cell, Cell::rnn);
  check_enum("direction", desc.direction, Direction::bidirectional);
  check_enum("layout", desc.layout, SequenceLayout::time_major_split);
  check_enum("gru_reset", desc.gru_reset, GruReset::after);
  check_enum("storage", desc.storage, WeightStorage::bf16);
  check_dimension("input_size", desc.input_size, 1);
  check_dimension("hidden_size", desc.hidden_size, 1);
  check_dimension("layers", desc.layers, 1);
  check_dimension("projection_size", desc.projection_size);
  for (const auto& [field, rate] :
       {std::pair{"zoneout_cell", desc.zoneout_cell}, {"zoneout_hidden", desc.zoneout_hidden}}) {
    require(rate >= 0 && rate <= 1, {field, ": got ", rate, ", expected a rate from 0 to 1"});
  }
  if (desc.clip) require(*desc.clip > 0, {"clip: got ", *desc.clip, ", expected a bound above 0"});
  const bool lstm = desc.cell == Cell::lstm;
  require(lstm || desc.projection_size == 0, {"projection_size: got ", desc.projection_size,
                                              ", expected 0: only an lstm has a projection"});
  require(lstm || !desc.coupled_gates,
          {"coupled_gates: got true, expected false: only an lstm has them"});
  require(lstm || desc.zoneout_cell == 0,
          {"zoneout_cell: got ", desc.zoneout_cell, ", expected 0: only an lstm has c"});
  require(desc.cell == Cell::gru || desc.gru_reset == GruReset::by_format,
          {"gru_reset: expected by_format: only a gru has a reset gate"});
  require(desc.direction == Direction::bidirectional || !desc.reverse_activations,
          {"reverse_activations: expected none: the layer is not bidirectional"});
}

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
  PassBuilder(Planner& planner, const RecurrentData& plan, const WeightReader& weights,
              Index direction)
      : planner_(planner),
        plan_(plan),
        desc_(plan.desc),
        weights_(weights),
        lanes_(planner.unit().lanes),
        blocks_(ceil_div(desc_.hidden_size, lanes_)),
        cell_(cell_options(desc_, direction, weights)),
        stages_(stages_of(desc_, weights)) {
    pass_.reverse = direction == 1 || desc_.direction == Direction::reverse;
  }

  Pass build() && {
    add_input_product();
    const std::optional<SequenceShape> sequence = sequence_shape();
    for (const Stage stage : stages_) add_stage(stage, sequence.has_value());
    pass_.peepholes = AlignedBuffer(checked_count("peepholes", {3, plan_.slot_size}));
    for (int j = 0; j < 3; ++j) {
      for (Index unit = 0; unit < desc_.hidden_size; ++unit)
        pass_.peepholes.data()[j * plan_.slot_size + unit] = weights_.peephole(j, unit);
    }
    if (sequence) add_sequence(*sequence);
    return std::move(pass_);
  }

 private:
  struct Place {
    int gate;
    Index unit;
  };

  // What a column of the input sums holds. The columns of a second stage follow those of the first.
  [[nodiscard]] Place place(Index column) const {
    const int first_gates = gate_count(stages_[0]);
    const Index second = column - blocks_ * first_gates * lanes_;
    if (second >= 0) return {first_gates, second};
    const Index vector = column / lanes_;
    return {static_cast<int>(vector % first_gates),
            vector / first_gates * lanes_ + column % lanes_};
  }

  void add_input_product() {
    const Matrix matrix = matrix_for(planner_.unit(), weights_.input_size(),
                                     blocks_ * weights_.gates(), 1, desc_.storage);
    pass_.input = pack(weights_.label() + "input weights", matrix,
                       [&](Index j) { return weights_.input(place(j).gate, place(j).unit); });
    for (Index j = 0; j < matrix.columns(); ++j)
      pass_.input.bias.data()[j] = weights_.early_bias(place(j).gate, place(j).unit);
    pass_.input_kernel = planner_.kernel(DenseShape{matrix, matrix.columns(), {}, false});
  }

  void add_stage(Stage stage, bool mirrors_sequence) {
    const bool projects = stage == Stage::projection;
    const int gates = gate_count(stage);
    const Index units = projects ? plan_.h_size : desc_.hidden_size;
    const Index first_column = stage == Stage::gru_candidate ? 2 * blocks_ * lanes_ : 0;
    const Matrix matrix = matrix_for(planner_.unit(), projects ? desc_.hidden_size : plan_.h_size,
                                     ceil_div(units, lanes_) * gates, gates, desc_.storage);
    PackedMatrix packed = pack(
        weights_.label() + (projects ? "projection" : "recurrent weights"), matrix, [&](Index j) {
          const auto [gate, unit] = place(first_column + j);
          return projects ? weights_.projection(j) : weights_.recurrent(gate, unit);
        });
    for (Index j = 0; stage == Stage::gru && j < matrix.columns(); ++j)
      packed.bias.data()[j] = weights_.late_bias(place(j).gate, place(j).unit);
    pass_.stages.push_back(
        {std::move(packed), planner_.kernel(StageShape{stage, cell_, matrix, units, plan_.slot_size,
                                                       mirrors_sequence})});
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
    if (shape.inputs > shape.units || weight_count(shape) * kFloatBytes > kL1Bytes)
      shape.inputs = 0;
    if (weight_count(shape) * kFloatBytes > most_sequence_bytes(lanes_)) return {};
    return shape;
  }

  void add_sequence(const SequenceShape& shape) {
    // The backends' gates and sums differ in their last bits.
    pass_.sequence = planner_.kernel_beside(pass_.stages[0].kernel, shape);
    if (!pass_.sequence) return;
    pass_.sequence_weights = AlignedBuffer(weight_count(shape) + kMaxLanes);
    for (Index first = 0; first < shape.units; first += lanes_) {
      const int width = shape.block_lanes(first);
      for (int column = 0; column < weights_.gates() * width; ++column) {
        float* out = pass_.sequence_weights.data() + shape.block_offset(first) + column;
        fill_sequence_column(shape, {column / width, first + column % width}, out,
                             Index{weights_.gates()} * width);
      }
    }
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
  const RecurrentData& plan_;
  const RecurrentDesc& desc_;
  const WeightReader& weights_;
  int lanes_;
  Index blocks_;
  CellOptions cell_;
  std::vector<Stage> stages_;
  Pass pass_;
};

std::string describe_layer(const RecurrentData& plan) {
  constexpr const char* kCells[] = {"lstm ", "gru ", "rnn "};
  constexpr const char* kDirections[] = {"", " reverse", " bidirectional"};
  constexpr const char* kStorage[] = {"", " f16", " bf16"};
  const RecurrentDesc& desc = plan.desc;
  std::string text = kCells[static_cast<int>(desc.cell)] + std::to_string(desc.input_size) + "->" +
                     std::to_string(desc.hidden_size);
  if (desc.projection_size != 0) text += "->" + std::to_string(desc.projection_size);
  if (desc.layers > 1) text += " x" + std::to_string(desc.layers);
  return text + kDirections[static_cast<int>(desc.direction)] +
         kStorage[static_cast<int>(desc.storage)];
}

}  // namespace

Result<Recurrent> Recurrent::create(const RecurrentDesc& desc, const RecurrentWeights& weights,
                                    const Options& options) noexcept {
  return create(desc, std::span(&weights, 1), options);
}

Result<Recurrent> Recurrent::create(const RecurrentDesc& desc,
                                    std::span<const RecurrentWeights> weights,
                                    const Options& options) noexcept {
  return make_plan<Recurrent, RecurrentData>(options, [&](Planner& planner, RecurrentData& plan) {
    check_desc(desc);
    plan.desc = desc;
    plan.directions = desc.direction == Direction::bidirectional ? 2 : 1;
    plan.h_size = desc.projection_size != 0 ? desc.projection_size : desc.hidden_size;
    plan.c_size = desc.cell == Cell::lstm ? desc.hidden_size : 0;
    plan.slot_size = round_up(std::max(desc.hidden_size, plan.h_size), kMaxLanes);
    const Index passes = desc.layers * plan.directions;
    if (std::ssize(weights) != passes && std::ssize(weights) != desc.layers) {
      fail(ErrorCode::size_mismatch,
           {"weights: got ", weights.size(), " entries, expected ", passes,
            plan.directions == 2 ? ", or one per layer with both directions" : ", one per layer"});
    }

    // Every size is checked before anything is packed.
    const Index parts = passes / std::ssize(weights);
    std::vector<WeightReader> readers;
    for (Index i = 0; i < passes; ++i) {
      readers.emplace_back(
          desc, weights[i / parts],
          i < plan.directions ? desc.input_size : plan.directions * plan.h_size, parts, i % parts,
          weights.size() > 1 ? "weights[" + std::to_string(i / parts) + "]: " : "");
    }
    for (Index i = 0; i < passes; ++i)
      plan.passes.push_back(PassBuilder(planner, plan, readers[i], i % plan.directions).build());
    return describe_layer(plan);
  });
}

}  // namespace turnpike
