// The one driver of LSTM, GRU and RNN: layers, directions, blocks of steps, lengths and threads.
#include "ops/recurrent_plan.h"
#include "runtime/buffers.h"
#include "runtime/float_mode.h"

namespace turnpike {
namespace {

using namespace detail;

// With this many items, tiles of the matrix kernel beat taking each through the time loop alone.
constexpr Index kLeastBatchForTiles = 4;

// A sequence in memory, from the first step of the current chunk on.
template <typename T>
struct View {
  T* data;
  Index step_stride;
  Index item_stride;
  Index direction_stride = 0;

  [[nodiscard]] T* at(Index step, Index item) const {
    return data + step * step_stride + item * item_stride;
  }
};

// The steps that go through one layer before the next layer starts.
struct Chunk {
  View<const float> x;
  View<float> y;
  Index first_step;  // in the whole run, which is what lengths count in
  Index steps;
  std::span<const std::int32_t> lengths;

  [[nodiscard]] Index valid_steps(Index item) const {
    return lengths.empty() ? steps : std::clamp<Index>(lengths[item] - first_step, 0, steps);
  }
};

// Takes some items of the batch through one pass.
class PassRunner {
 public:
  PassRunner(StateData& state, const Executor& executor, const Chunk& chunk, Index pass_index,
             Index first_item, Index end_item)
      : state_(state),
        plan_(state.plan()),
        pass_(plan_.passes[pass_index]),
        executor_(executor),
        chunk_(chunk),
        y_(chunk.y),
        pass_index_(pass_index),
        first_item_(first_item),
        items_(end_item - first_item),
        columns_(pass_.input.matrix.columns()),
        backwards_(state.backwards) {
    const Index direction = pass_index & (plan_.directions - 1);
    y_.data += direction * y_.direction_stride;
    scratch_ = &state.scratch[direction];
    sums_ = scratch_->sums.data() + first_item * state.block_steps * columns_;
  }

  void run() {
    if (pass_.sequence && state_.desc.batch < kLeastBatchForTiles) {
      for (Index item = first_item_; item < first_item_ + items_; ++item) run_alone(item);
    } else {
      run_together();
    }
    for (Index item = first_item_; !chunk_.lengths.empty() && item < first_item_ + items_; ++item) {
      for (Index step = chunk_.valid_steps(item); step < chunk_.steps; ++step)
        std::fill_n(y_.at(step, item), plan_.h_size, 0.0f);
    }
  }

 private:
  [[nodiscard]] float* h(Index item) const {
    return state_.h.data() + state_.row(pass_index_, item) * plan_.h_size;
  }
  [[nodiscard]] float* c(Index item) const {
    return state_.c.data() + state_.row(pass_index_, item) * plan_.c_size;
  }

  // Calls body(first, count) on blocks of about equal length, in the order of the pass.
  template <typename Body>
  void for_each_block(Index steps, Index longest, const Body& body) const {
    const Index length =
        steps <= longest
            ? steps
            : std::min(longest, round_up(ceil_div(steps, ceil_div(steps, longest)), kMaxTileRows));
    for (Index done = 0; done < steps; done += length) {
      const Index count = std::min(length, steps - done);
      body(pass_.reverse ? steps - done - count : done, count);
    }
  }

  // Fills sums_ as [step][item][column], in as few products as the layout of x allows.
  void input_sums(Index first_step, Index steps, Index first_item, Index items) const {
    const View<const float>& x = chunk_.x;
    const float* start = x.at(first_step, first_item);
    const auto multiply = [&](const float* from, Index stride, Index rows, float* to,
                              Index to_stride) {
      const DenseShape::Args args = {pass_.input.product(from, stride, rows, backwards_), to,
                                     to_stride};
      run_by_panel(executor_, pass_.input, pass_.input_kernel, args);
    };
    if (x.step_stride == items * x.item_stride)
      return multiply(start, x.item_stride, steps * items, sums_, columns_);
    for (Index i = 0; i < std::min(steps, items); ++i) {
      if (steps >= items) {
        multiply(start + i * x.item_stride, x.step_stride, steps, sums_ + i * columns_,
                 items * columns_);
      } else {
        multiply(start + i * x.step_stride, x.item_stride, items, sums_ + i * items * columns_,
                 columns_);
      }
    }
  }

  void run_alone(Index item) const {
    const bool takes_inputs = pass_.sequence.shape.inputs != 0;
    const Index steps = chunk_.valid_steps(item);
    for_each_block(steps, takes_inputs ? steps : state_.block_steps, [&](Index first, Index count) {
      if (!takes_inputs) input_sums(first, count, item, 1);
      const Index start = pass_.reverse ? count - 1 : 0;
      const Index sign = pass_.reverse ? -1 : 1;
      pass_.sequence({pass_.sequence_weights.data(),
                      takes_inputs ? chunk_.x.at(first + start, item) : sums_ + start * columns_,
                      sign * (takes_inputs ? chunk_.x.step_stride : columns_),
                      y_.at(first + start, item), sign * y_.step_stride, h(item), c(item), count});
    });
  }

  void run_together() {
    const Index slot = plan_.slot_size;
    const Index row_size = 3 * slot;
    float* before = scratch_->rows.data() + first_item_ * row_size;
    float* after = before + state_.desc.batch * row_size;
    Index longest = 0;
    for (Index i = 0; i < items_; ++i) {
      std::copy_n(h(first_item_ + i), plan_.h_size, before + i * row_size);
      std::copy_n(c(first_item_ + i), plan_.c_size, before + i * row_size + slot);
      longest = std::max(longest, chunk_.valid_steps(first_item_ + i));
    }
    for_each_block(longest, state_.block_steps, [&](Index first, Index count) {
      input_sums(first, count, first_item_, items_);
      for (Index i = 0; i < count; ++i) {
        const Index offset = pass_.reverse ? count - 1 - i : i;
        run_step(sums_ + offset * items_ * columns_, before, after,
                 y_.at(first + offset, first_item_));
        // Items past their length take the step too, which keeps the tiles whole; it is undone
        // here.
        for (Index r = 0; !chunk_.lengths.empty() && r < items_; ++r) {
          if (first + offset >= chunk_.valid_steps(first_item_ + r))
            std::copy_n(before + r * row_size, 2 * slot, after + r * row_size);
        }
        std::swap(before, after);
        backwards_ = !backwards_;
      }
    });
    for (Index i = 0; i < items_; ++i) {
      std::copy_n(before + i * row_size, plan_.h_size, h(first_item_ + i));
      std::copy_n(before + i * row_size + slot, plan_.c_size, c(first_item_ + i));
    }
  }

  void run_step(const float* sums, float* before, float* after, float* y) const {
    const float* source = before;
    for (const PackedStage& stage : pass_.stages) {
      const StageShape& shape = stage.kernel.shape;
      // The GRU's gates leave their results beside the h that the candidate still needs.
      float* target = shape.stage == Stage::gru_gates ? before : after;
      const StageShape::Args args = {
          stage.packed.product(source, shape.state_stride(), items_, backwards_),
          sums,
          columns_,
          pass_.peepholes.data(),
          before,
          target,
          y,
          y_.item_stride};
      run_by_panel(executor_, stage.packed, stage.kernel, args);
      source = target + static_cast<int>(Slot::carry) * shape.slot_size;
      if (shape.stage == Stage::gru_gates) sums += shape.matrix.columns();
    }
  }

  StateData& state_;
  const RecurrentData& plan_;
  const Pass& pass_;
  const Executor& executor_;
  const Chunk& chunk_;
  View<float> y_;
  Index pass_index_;
  Index first_item_;
  Index items_;
  Index columns_;
  bool backwards_;
  const PassScratch* scratch_;
  float* sums_;
};

// Threads take whole directions, or parts of the batch, because those never wait for each other.
// They take panels where that leaves threads idle, or where each would read all of a large matrix.
Index independent_tasks(const StateData& state, const Pass& pass, Index steps) {
  const RecurrentData& plan = state.plan();
  const Executor& executor = plan.executor;
  const Index batch = state.desc.batch;
  const PackedMatrix& recurrent = pass.stages[0].packed;
  const double work =
      static_cast<double>(plan.directions) *
      (pass.input.work(steps * batch) + static_cast<double>(steps) * recurrent.work(batch));
  const bool large = task_count(executor, recurrent.matrix.panels(), recurrent.work(1)) > 1;
  if (!large) return task_count(executor, plan.directions * batch, work);
  return executor.threads == static_cast<std::size_t>(plan.directions) ? plan.directions : 1;
}

void run_layer(StateData& state, Index layer, const Chunk& chunk) {
  const RecurrentData& plan = state.plan();
  const Index batch = state.desc.batch;
  const Index first_pass = layer * plan.directions;
  const Index tasks = plan.executor.threads > 1
                          ? independent_tasks(state, plan.passes[first_pass], chunk.steps)
                          : 1;
  split(plan.executor, tasks, plan.directions * batch, [&](Index begin, Index end) {
    const Executor inner = tasks == 1 ? plan.executor : Executor{};
    for (Index d = 0; d < plan.directions; ++d) {
      const Index first_item = std::max<Index>(begin - d * batch, 0);
      const Index end_item = std::min(end - d * batch, batch);
      if (first_item < end_item)
        PassRunner(state, inner, chunk, first_pass + d, first_item, end_item).run();
    }
  });
}

void run_stack(StateData& state, const float* x, float* y, Index steps,
               std::span<const std::int32_t> lengths) {
  const RecurrentData& plan = state.plan();
  const Index batch = state.desc.batch;
  const Index in = plan.desc.input_size;
  const Index h = plan.h_size;
  const Index out = plan.directions * h;
  View<const float> input = {x, batch * in, in};
  View<float> output = {y, batch * out, out, h};
  if (plan.desc.layout == SequenceLayout::batch_major) {
    input = {x, in, steps * in};
    output = {y, out, steps * out, h};
  } else if (plan.desc.layout == SequenceLayout::time_major_split) {
    output = {y, batch * out, h, batch * h};
  }

  const Index longest = state.chunk_steps != 0 ? state.chunk_steps : steps;
  for (Index done = 0; done < steps; done += longest) {
    const Index count = std::min(longest, steps - done);
    const Index first = plan.desc.direction == Direction::reverse ? steps - done - count : done;
    Chunk chunk = {input, output, first, count, lengths};
    chunk.x.data = input.at(first, 0);
    for (Index layer = 0; layer < plan.desc.layers; ++layer) {
      chunk.y = output;
      chunk.y.data = output.at(first, 0);
      if (layer + 1 < plan.desc.layers)
        chunk.y = {state.between_layers[layer & 1].data(), batch * out, out, h};
      run_layer(state, layer, chunk);
      chunk.x = {chunk.y.data, batch * out, out};
    }
  }
  if (steps % 2 != 0) state.backwards = !state.backwards;
}

}  // namespace

Status Recurrent::run(std::span<const float> x, std::span<float> y, RecurrentState& state,
                      std::span<const std::int32_t> lengths) const noexcept {
  if (!state.data_ || state.data_->owner != data_) {
    return error(ErrorCode::invalid_argument, {"state: expected one from this plan's make_state"});
  }
  StateData& s = *state.data_;
  const RecurrentData& plan = s.plan();
  const Index batch = s.desc.batch;
  const Index steps = items_in(x, batch * plan.desc.input_size);
  const auto work = [&]() -> Status {
    if (s.desc.max_steps != 0 && steps > s.desc.max_steps) {
      return error(
          ErrorCode::limit_exceeded,
          {"x: got ", steps, " steps, expected at most the state's max_steps, ", s.desc.max_steps});
    }
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] < 0 || lengths[i] > steps) {
        return error(ErrorCode::out_of_range,
                     {"lengths[", i, "]: got ", lengths[i], ", expected 0 to ", steps});
      }
    }
    run_stack(s, x.data(), y.data(), steps, lengths);
    return {};
  };
  return run_checked(flushed(work), buffer("x", x, steps, batch * plan.desc.input_size),
                     buffer("y", y, steps, batch * plan.directions * plan.h_size),
                     optional_buffer("lengths", lengths, 1, batch),
                     buffer("the state's h", std::span(s.h), 1, std::ssize(s.h)),
                     buffer("the state's c", std::span(s.c), 1, std::ssize(s.c)));
}

}  // namespace turnpike
