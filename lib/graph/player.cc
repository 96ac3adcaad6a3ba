#include "graph/player.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "graph/stopwatch.h"

namespace turnpike::detail::graph {
namespace {

constexpr Index kBlock = SignalShape::kBlock;

}  // namespace

Stream Player::make_stream() const {
  Stream stream = {AlignedBuffer(states_ + arena_ + 2 * frames_buffer_ + scratch_),
                   settled_places_};
  reset(stream);
  return stream;
}

void Player::reset(Stream& stream) const noexcept {
  float* to = stream.memory.data();
  for (const Run& run : settled_) to = std::fill_n(to, run.count, run.value);
  std::ranges::copy(settled_places_, stream.places.begin());
}

void Player::copy(const Stream& from, Stream& to) const noexcept {
  std::copy_n(from.memory.data(), states_ + sheets_, to.memory.data());
  std::ranges::copy(from.places, to.places.begin());
}

void Player::read(const Operand& from, float* to, Index frames, const Stream& stream) const {
  const float* const rows = arena(stream) + stream.places[from.place];
  if (from.channels == 1) return copy_({rows, 0, to, 0, 1, frames});
  transpose_({rows, from.pitch, to, from.channels, frames, from.channels});
}

void Player::write(const float* from, const Operand& to, Index frames, Stream& stream) const {
  float* const rows = arena(stream) + stream.places[to.place];
  if (to.channels == 1) return copy_({from, 0, rows, 0, 1, frames});
  transpose_({from, to.channels, rows, to.pitch, to.channels, frames});
}

// Keeps the start of the ring and its mirror equal, once these frames are written.
void Player::mirror(const Operand& line, Index column, Index frames, Stream& stream) const {
  float* const rows = arena(stream) + line.start;
  const Index end = column + frames;
  if (column < kBlock) {
    copy_({rows + column, line.pitch, rows + line.ring + column, line.pitch, line.channels,
           std::min(end, kBlock) - column});
  }
  if (end > line.ring)
    copy_({rows + line.ring, line.pitch, rows, line.pitch, line.channels, end - line.ring});
}

// Whole rounds of copies, which nothing can alias, let the compiler use vectors.
void Player::advance(Index frames, Stream& stream) const {
  const auto step = static_cast<std::int32_t>(frames);
  std::int32_t* places = stream.places.data();
  const std::int32_t* ends = ring_ends_.data();
  for (const std::int32_t *rings = rings_.data(), *const last = rings + rings_.size();
       rings != last;
       rings += kPlacesPerRound, ends += kPlacesPerRound, places += kPlacesPerRound) {
    std::int32_t moved[kPlacesPerRound];
    for (Index i = 0; i < kPlacesPerRound; ++i) {
      const std::int32_t ring = rings[i];
      const std::int32_t place = places[i] + (step & -std::int32_t{ring > 0});
      moved[i] = place - (ring & -std::int32_t{place >= ends[i]});
    }
    std::memcpy(places, moved, sizeof moved);
  }
}

// One channel has the same layout either way.
void Player::run_by_frames(const Step& step, Index frames, Stream& stream) const {
  float* const memory = arena(stream);
  float* const buffers = memory + arena_;
  float* const x = step.input.channels == 1 ? memory + stream.places[step.input.place] : buffers;
  float* const y = buffers + frames_buffer_;
  if (x == buffers) read(step.input, x, frames, stream);
  const void* const operands[] = {x, y, nullptr};
  step.layer->run({operands, frames, stream.memory.data() + step.state, y + frames_buffer_});
  write(y, step.output, frames, stream);
}

template <typename AfterWrite, typename AfterStep>
void Player::run_block(const float* input, float* output, Index frames, Stream& stream,
                       const AfterWrite& after_write, const AfterStep& after_step) const {
  float* const memory = arena(stream);
  const std::int32_t* const places = stream.places.data();
  write(input, input_, frames, stream);
  if (input_.ring != 0) after_write(input_, places[input_.place] - input_.start);
  const Operand* line = lines_.data();
  for (const Cue& cue : cues_) {
    if (cue.signal.function != nullptr) {
      cue.signal(memory, places + cue.first_place, frames);
    } else {
      run_by_frames(steps_[&cue - cues_.data()], frames, stream);
    }
    for (const Operand* const end = line + cue.lines; line != end; ++line)
      after_write(*line, places[line->place] - line->start);
    after_step(&cue - cues_.data());
  }
  read(output_, output, frames, stream);
}

template <typename AfterStep>
void Player::run_blocks(const float* input, float* output, Index frames, Stream& stream,
                        const AfterStep& after_step) const {
  for (Index done = 0; done < frames; done += kBlock) {
    const Index count = std::min(kBlock, frames - done);
    const auto after_write = [&](const Operand& line, Index column) {
      if (column < kBlock || column + count > line.ring) mirror(line, column, count, stream);
    };
    run_block(input + done * input_.channels, output + done * output_.channels, count, stream,
              after_write, after_step);
    advance(count, stream);
  }
}

void Player::run(const float* input, float* output, Index frames, Stream& stream) const noexcept {
  run_blocks(input, output, frames, stream, [](Index /*step*/) {});
}

// A step can be about as short as reading the clock, so the quickest of some readings is taken off.
void Player::profile(const float* input, float* output, Index frames, Stream& stream,
                     double* seconds) const noexcept {
  Stopwatch watch;
  run_blocks(input, output, frames, stream, [&](Index step) { seconds[step] += watch.lap(); });
}

void Player::settle(const std::vector<float>& start, Index look_back) {
  Stream stream = make_stream();
  float* const memory = stream.memory.data();
  std::ranges::copy(start, memory);
  const std::vector<float> silence(input_.channels * kBlock);
  std::vector<float> answer(output_.channels * kBlock);
  if (stacks_.empty()) {
    // Every line ends up constant, so one frame tells all of its history.
    const auto fill_history = [&](const Operand& line, Index column) {
      for (Index c = 0; c < line.channels; ++c) {
        float* const newest = arena(stream) + line.start + c * line.pitch + column;
        std::fill(newest - line.history, newest, *newest);
      }
      mirror(line, column - line.history, line.history, stream);
    };
    run_block(silence.data(), answer.data(), 1, stream, fill_history, [](Index /*step*/) {});
  } else {
    std::vector<float> before;
    for (Index left = look_back + kSettlingFrames; left > 0; left -= kBlock) {
      before.assign(memory, memory + states_);
      run(silence.data(), answer.data(), std::min(left, kBlock), stream);
      // Without histories, no later block can change a state that this one has left as it was.
      if (look_back == 0 && std::ranges::equal(before, std::span(memory, before.size()))) break;
    }
  }
  require(std::ranges::all_of(answer, [](float value) { return std::isfinite(value); }),
          {"weights: the model answers silence with NaN or infinity"});

  settled_places_ = stream.places;
  for (const float value : std::span(memory, static_cast<std::size_t>(states_ + sheets_))) {
    if (settled_.empty() ||
        std::bit_cast<std::uint32_t>(value) != std::bit_cast<std::uint32_t>(settled_.back().value))
      settled_.push_back({0, value});
    ++settled_.back().count;
  }
  settled_ = std::vector(settled_);  // without spare capacity
}

}  // namespace turnpike::detail::graph
