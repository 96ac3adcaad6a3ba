#include "ops/recurrent_stack.h"

#include "contract/sequence_schedule.h"
#include "ops/recurrent_weights.h"
#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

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

// A pair has the bits of two generated sequence kernels, so it serves only in place of those.
Kernel<SequenceShape> pair_of(Planner& planner, const Pass& first, const Pass& second) {
  for (const Pass* pass : {&first, &second}) {
    if (!pass->sequence || pass->sequence.backend != Backend::jit ||
        paired_blocks(pass->sequence.shape, facts_of(planner.isa())) == 0)
      return {};
  }
  SequenceShape shape = first.sequence.shape;
  shape.second_inputs = second.inputs;
  const Kernel<SequenceShape> pair = planner.kernel(shape);
  return pair.backend == Backend::jit ? pair : Kernel<SequenceShape>{};
}

}  // namespace

RecurrentStack::RecurrentStack(Planner& planner, const RecurrentDesc& given,
                               std::span<const RecurrentWeights> weights,
                               const RecurrentStateDesc* only)
    : desc(given),
      executor(planner.executor()),
      lanes(planner.unit().lanes),
      has_one_batch(only != nullptr) {
  check_desc(desc);
  directions = desc.direction == Direction::bidirectional ? 2 : 1;
  h_size = desc.projection_size != 0 ? desc.projection_size : desc.hidden_size;
  c_size = desc.cell == Cell::lstm ? desc.hidden_size : 0;
  slot_size = round_up(std::max(desc.hidden_size, h_size), kMaxLanes);
  const Index count = desc.layers * directions;
  if (std::ssize(weights) != count && std::ssize(weights) != desc.layers) {
    fail(ErrorCode::size_mismatch,
         {"weights: got ", weights.size(), " entries, expected ", count,
          directions == 2 ? ", or one per layer with both directions" : ", one per layer"});
  }

  // Every size is checked before anything is packed.
  const Index parts = count / std::ssize(weights);
  std::vector<WeightReader> readers;
  for (Index i = 0; i < count; ++i) {
    readers.emplace_back(desc, weights[i / parts],
                         i < directions ? desc.input_size : directions * h_size, parts, i % parts,
                         weights.size() > 1 ? "weights[" + std::to_string(i / parts) + "]: " : "");
  }
  Index most_bytes = 0;
  for (Index i = 0; i < count; ++i) {
    const PassProducts& made =
        passes.emplace_back(make_pass(planner, *this, readers[i], i % directions, only)).by_units;
    Index bytes = made.input.weight_bytes();
    for (const StageProduct& stage : made.stages) bytes += stage.product.weight_bytes();
    most_bytes = std::max(most_bytes, bytes);
  }
  for (Index i = 0; i < count && (only == nullptr || only->batch > 1); ++i) {
    passes[i].two_streams = pair_of(planner, passes[i], passes[i]);
    if (directions == 1 && i % 2 == 1)
      passes[i - 1].two_layers = pair_of(planner, passes[i - 1], passes[i]);
  }
  input_rows = planner.tuning().input_rows(most_bytes);
  copy = planner.highway_kernel(CopyShape{});
  transpose = planner.highway_kernel(CopyShape{.transpose = true});
}

std::string RecurrentStack::name() const {
  constexpr const char* kCells[] = {"lstm ", "gru ", "rnn "};
  constexpr const char* kDirections[] = {"", " reverse", " bidirectional"};
  constexpr const char* kStorage[] = {"", " f16", " bf16"};
  std::string text = kCells[static_cast<int>(desc.cell)] + std::to_string(desc.input_size) + "->" +
                     std::to_string(desc.hidden_size);
  if (desc.projection_size != 0) text += "->" + std::to_string(desc.projection_size);
  if (desc.layers > 1) text += " x" + std::to_string(desc.layers);
  return text + kDirections[static_cast<int>(desc.direction)] +
         kStorage[static_cast<int>(desc.storage)];
}

}  // namespace turnpike::detail
