#include "ops/recurrent_pass.h"

#include "ops/trace.h"

namespace turnpike::detail {
namespace {

using tracing::StageRecipe;
static_assert(StageRecipe::kInputSums == kStart);

// The Slots that a row of state has.
constexpr Index kSlots = 3;

class PassRunner {
 public:
  PassRunner(const RecurrentStack& stack, const Pass& pass, const Executor& executor,
             const Streams& streams)
      : stack_(stack),
        pass_(pass),
        executor_(executor),
        streams_(streams),
        chunk_(streams.chunk),
        columns_(pass.by_units.input.columns()),
        backwards_(streams.backwards) {}

  void run() {
    Index done = 0;
    while (pass_.by_streams && streams_.count - done >= stack_.lanes) {
      const Index vectors =
          std::min<Index>((streams_.count - done) / stack_.lanes, Tuning::kMostPositionRows);
      run_by_streams(done, vectors);
      done += vectors * stack_.lanes;
    }
    const bool pairs = pass_.two_streams && chunk_.lengths == nullptr;
    if (pass_.sequence && (streams_.count - done < Tuning::kLeastBatchForTiles ||
                           (pairs && chunk_.steps >= Tuning::kLeastStepsForPairs))) {
      for (; pairs && streams_.count - done >= 2; done += 2) {
        const auto args = [&](Index i) {
          return sequence_args(pass_, chunk_.from_stream(i), h(i), c(i));
        };
        const SequenceShape::Args pair[] = {args(done), args(done + 1)};
        pass_.two_streams(pair[0]);
      }
      for (; done < streams_.count; ++done) run_alone(done);
    } else if (done < streams_.count) {
      run_by_units(done, streams_.count - done);
    }
    for (Index stream = 0; chunk_.lengths != nullptr && stream < streams_.count; ++stream) {
      for (Index step = chunk_.valid_steps(stream); step < chunk_.steps; ++step)
        std::fill_n(chunk_.y.at(step, stream), stack_.h_size, 0.0f);
    }
  }

 private:
  [[nodiscard]] Index h_stride() const { return streams_.state_rows * stack_.h_size; }
  [[nodiscard]] Index c_stride() const { return streams_.state_rows * stack_.c_size; }
  [[nodiscard]] float* h(Index stream) const { return streams_.h + stream * h_stride(); }
  [[nodiscard]] float* c(Index stream) const { return streams_.c + stream * c_stride(); }

  [[nodiscard]] Index longest(Index first, Index count) const {
    if (chunk_.lengths == nullptr) return chunk_.steps;
    Index most = 0;
    for (Index i = first; i < first + count; ++i) most = std::max(most, chunk_.valid_steps(i));
    return most;
  }

  // Calls body(first, count) on blocks of about equal length, in the order of the pass.
  template <typename Body>
  void for_each_block(Index steps, Index most, const Body& body) const {
    const Index length = steps <= most
                             ? steps
                             : std::min(most, round_up(ceil_div(steps, ceil_div(steps, most)),
                                                       Tuning::kMostTileRows));
    for (Index done = 0; done < steps; done += length) {
      const Index count = std::min(length, steps - done);
      body(pass_.reverse ? steps - done - count : done, count);
    }
  }

  // Fills `sums` as [step][stream][column], in as few products as the layout of x allows.
  void input_sums(Index first_step, Index steps, Index first, Index count, float* sums) const {
    const View<const float>& x = chunk_.x;
    const float* start = x.at(first_step, first);
    const auto multiply = [&](const float* from, Index stride, Index rows, const Operand& to) {
      const Operand operands[] = {to, {}};
      pass_.by_units.input.run(executor_, from, stride, rows, operands, backwards_);
    };
    if (x.step_stride == count * x.stream_stride)
      return multiply(start, x.stream_stride, steps * count, {sums, columns_});
    for (Index i = 0; i < std::min(steps, count); ++i) {
      if (steps >= count) {
        multiply(start + i * x.stream_stride, x.step_stride, steps,
                 {sums + i * columns_, count * columns_});
      } else {
        multiply(start + i * x.step_stride, x.stream_stride, count,
                 {sums + i * count * columns_, columns_});
      }
    }
  }

  // The stages of one step, from the rows of state `before` to those `after`.
  void run_stages(const PassProducts& products, Index rows, Index slot, Operand sums,
                  const float* before, float* after, const Operand& y) {
    const Index stride = kSlots * slot;
    const float* source = before;
    for (const auto& [stage, product] : products.stages) {
      // The GRU's gates leave their results beside the h that the candidate still needs.
      const float* target = stage == Stage::gru_gates ? before : after;
      const Operand operands[StageRecipe::kOperands] = {
          y, {}, sums, {before, stride}, {target, stride}, {pass_.peepholes.data(), 0}};
      product.run(executor_, source, stride, rows, operands, backwards_);
      source = target + static_cast<int>(Slot::carry) * slot;
      if (stage == Stage::gru_gates) sums.data = moved(sums.data, product.columns());
    }
    backwards_ = !backwards_;
  }

  void run_alone(Index stream) const {
    const bool takes_inputs = pass_.sequence.shape.inputs != 0;
    const Index steps = chunk_.valid_steps(stream);
    float* const sums = streams_.scratch;
    for_each_block(steps, takes_inputs ? steps : streams_.block_steps,
                   [&](Index first, Index count) {
                     Chunk block = chunk_;
                     block.x.data = chunk_.x.at(first, stream);
                     block.y.data = chunk_.y.at(first, stream);
                     block.steps = count;
                     if (!takes_inputs) {
                       input_sums(first, count, stream, 1, sums);
                       block.x = {sums, columns_, 0};
                     }
                     pass_.sequence(sequence_args(pass_, block, h(stream), c(stream)));
                   });
  }

  // In this and the next, streams past their length take the step too, which keeps the tiles whole.
  // It is undone afterwards.
  void run_by_units(Index first, Index count) {
    const Index slot = stack_.slot_size;
    const Index row = kSlots * slot;
    float* before = streams_.scratch;
    float* after = before + count * row;
    float* const sums = after + count * row;
    stack_.copy({h(first), h_stride(), before, row, count, stack_.h_size});
    if (stack_.c_size != 0)
      stack_.copy({c(first), c_stride(), before + slot, row, count, stack_.c_size});
    for_each_block(longest(first, count), streams_.block_steps, [&](Index first_step, Index steps) {
      input_sums(first_step, steps, first, count, sums);
      for (Index i = 0; i < steps; ++i) {
        const Index offset = pass_.reverse ? steps - 1 - i : i;
        const Index step = first_step + offset;
        run_stages(pass_.by_units, count, slot, {sums + offset * count * columns_, columns_},
                   before, after, {chunk_.y.at(step, first), chunk_.y.stream_stride});
        for (Index r = 0; chunk_.lengths != nullptr && r < count; ++r) {
          if (step >= chunk_.valid_steps(first + r))
            std::copy_n(before + r * row, 2 * slot, after + r * row);
        }
        std::swap(before, after);
      }
    });
    stack_.copy({before, row, h(first), h_stride(), count, stack_.h_size});
    if (stack_.c_size != 0)
      stack_.copy({before + slot, row, c(first), c_stride(), count, stack_.c_size});
  }

  void run_by_streams(Index first, Index vectors) {
    const PassProducts& products = *pass_.by_streams;
    const Index lanes = stack_.lanes;
    const Index units = stack_.h_size;
    const Index slot = units * lanes;
    const Index row = kSlots * slot;
    const Index sums_row = products.input.columns() * lanes;
    const Index x_row = pass_.inputs * lanes;
    float* before = streams_.scratch;
    float* after = before + vectors * row;
    float* const sums = after + vectors * row;
    float* const x = sums + vectors * sums_row;
    // Between `size` values of each stream, and the rows that have the streams in their lanes.
    const auto gather = [&](const float* from, Index stride, Index size, float* to, Index to_row) {
      for (Index v = 0; size != 0 && v < vectors; ++v)
        stack_.transpose({from + v * lanes * stride, stride, to + v * to_row, lanes, size, lanes});
    };
    const auto scatter = [&](const float* from, float* to, Index stride, Index size) {
      for (Index v = 0; size != 0 && v < vectors; ++v)
        stack_.transpose({from + v * row, lanes, to + v * lanes * stride, stride, lanes, size});
    };

    gather(h(first), h_stride(), units, before, row);
    gather(c(first), c_stride(), stack_.c_size, before + slot, row);
    const Index steps = longest(first, vectors * lanes);
    for (Index i = 0; i < steps; ++i) {
      const Index step = pass_.reverse ? steps - 1 - i : i;
      gather(chunk_.x.at(step, first), chunk_.x.stream_stride, pass_.inputs, x, x_row);
      const Operand to_sums[] = {{sums, sums_row}, {}};
      products.input.run({}, x, x_row, vectors, to_sums);
      // A layer of one stage leaves the third slot free.
      float* const y = after + static_cast<int>(Slot::carry) * slot;
      run_stages(products, vectors, slot, to_sums[0], before, after, {y, row});
      scatter(y, chunk_.y.at(step, first), chunk_.y.stream_stride, units);
      for (Index s = 0; chunk_.lengths != nullptr && s < vectors * lanes; ++s) {
        if (step < chunk_.valid_steps(first + s)) continue;
        const Index start = s / lanes * row + s % lanes;
        for (Index at = start; at < start + 2 * slot; at += lanes) after[at] = before[at];
      }
      std::swap(before, after);
    }
    scatter(before, h(first), h_stride(), units);
    scatter(before + slot, c(first), c_stride(), stack_.c_size);
  }

  const RecurrentStack& stack_;
  const Pass& pass_;
  const Executor& executor_;
  const Streams& streams_;
  const Chunk& chunk_;
  Index columns_;
  bool backwards_;
};

}  // namespace

SequenceShape::Args sequence_args(const Pass& pass, const Chunk& chunk, float* h, float* c) {
  const Index start = pass.reverse ? chunk.steps - 1 : 0;
  const Index sign = pass.reverse ? -1 : 1;
  return {pass.sequence_weights.get(),
          chunk.x.at(start, 0),
          sign * chunk.x.step_stride,
          chunk.y.at(start, 0),
          sign * chunk.y.step_stride,
          h,
          c,
          chunk.steps};
}

Index scratch_per_stream(const RecurrentStack& stack, Index block_steps) {
  Index transposed_x = 0;
  Index sums = block_steps * stack.passes[0].by_units.input.columns();
  for (const Pass& pass : stack.passes) {
    if (!pass.by_streams) continue;
    transposed_x = std::max(transposed_x, pass.inputs);
    sums = std::max(sums, pass.by_streams->input.columns());
  }
  return round_up(2 * kSlots * stack.slot_size + sums + transposed_x, kMaxLanes);
}

void run_pass(const RecurrentStack& stack, const Pass& pass, const Executor& executor,
              const Streams& streams) {
  PassRunner(stack, pass, executor, streams).run();
}

}  // namespace turnpike::detail
