// Max and average pooling, and backward max, on channels-first planes. A row, or going forward a
// strip of it, is held in registers. It is reduced across the source rows first. The taps along the
// width are then shifts between registers, where Highway has to go through memory with unaligned
// loads.
#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = PoolPlanesShape::Args;
// A row of values, vector by vector. Before and after it lies the reducer's identity.
using Row = std::vector<Vec>;

// How many outputs have their windows within the registers at once.
Index outputs_per_strip(const Emitter& e, const Window& w) {
  const Index room = Index{e.registers() - 6} * e.max_lanes();
  if (w.in + w.pad_before + w.pad_after <= room) return w.out;
  if (w.backward || w.extent() > room / 2) return 0;
  return ((room - w.extent()) / w.stride + 1) / e.max_lanes() * e.max_lanes();
}

// Some outputs of a row, and the inputs under their windows.
struct Strip {
  Span outputs;
  Span inputs;
  Index pad_before;
};

class PlanesGenerator {
 public:
  PlanesGenerator(Emitter& e, const PoolPlanesShape& shape)
      : e_(e),
        height_(shape.axes[1]),
        w_(shape.axes[2]),
        lanes_(e.max_lanes()),
        is_max_(shape.op.reducer == Reducer::max),
        source_(e),
        source_codes_(e),
        target_(e),
        line_(e),
        tap_line_(e),
        taps_left_(e),
        first_line_(e),
        taps_(e),
        identity_(e.own(e.constant(is_max_ ? -kInfinity : 0))),
        per_row_(e.zero()),
        averaging_(height_.most_taps(), w_.most_taps()) {
    // The code of a row finds its return address on the stack, below the frame.
    if (shape.op.reducer == Reducer::sum && height_.most_taps() > kLongestPoolChain)
      totals_.emplace(e, Totals::reserve(e, e.registers()) + sizeof(void*));
  }

  void emit_all() {
    Xbyak::Label start;
    e_.jmp(start);
    e_.L(row_code_);
    w_.backward ? emit_backward_row() : emit_forward_row();
    e_.add_bytes(target_, w_.targets() * kFloatBytes);
    e_.ret();

    e_.L(start);
    const Gp planes(e_);
    e_.mov(source_, e_.arg(offsetof(Args, source)));
    e_.mov(source_codes_, e_.arg(offsetof(Args, source_codes)));
    e_.mov(target_, e_.arg(offsetof(Args, target)));
    e_.mov(planes, e_.arg(offsetof(Args, planes)));
    e_.xor_(line_, line_);
    e_.count_down(planes, [&] {
      const Index period = height_.period();
      const Index rounds = height_.interior.size() / period;
      const Index first = height_.interior.begin;
      for (Index y = 0; y < first; ++y) call_row(y, 0);
      const Index unmoved = e_.repeat(
          rounds, 1,
          [&](Index i) {
            for (Index y = first + i * period; y < first + (i + 1) * period; ++y) call_row(y, 0);
          },
          [&](Index) { e_.add_bytes(line_, height_.advance() * w_.sources()); });
      const Index moved = (rounds - unmoved) * height_.advance();
      for (Index y = first + rounds * period; y < height_.targets(); ++y) call_row(y, moved);
      e_.add_bytes(line_, (height_.sources() - moved) * w_.sources());
    });
  }

 private:
  void call_row(Index y, Index lines_moved) {
    const Taps taps = height_.taps(y);
    e_.lea(tap_line_, e_.ptr[line_ + displacement((taps.first - lines_moved) * w_.sources())]);
    e_.mov(taps_left_, taps.count);
    if (w_.backward)
      e_.assign(per_row_, e_.constant_int(static_cast<std::int32_t>(height_.code(taps))));
    if (!w_.backward && !is_max_)
      e_.assign(per_row_, e_.constant(averaging_.factor(height_.divisor(y))));
    e_.call(row_code_);
  }

  [[nodiscard]] Index count_in(Span sources, Index v) const {
    return std::min(lanes_, sources.size() - v * lanes_);
  }
  Vec load(Span sources, Index v) {
    return e_.load(at(source_ + tap_line_ * kFloatBytes, sources.begin + v * lanes_),
                   count_in(sources, v));
  }
  void next_line() { e_.add_bytes(tap_line_, height_.source_step * w_.sources()); }

  Vec combine(Vec a, Vec b) const {
    return is_max_ ? maximum(std::move(a), std::move(b)) : std::move(a) + std::move(b);
  }

  // The vector that starts at a position of the row.
  Vec slice(const Row& row, Index position) {
    const Index shift = (position % lanes_ + lanes_) % lanes_;
    const Index first = (position - shift) / lanes_;
    const auto vector = [&](Index i) -> const Vec& {
      return i >= 0 && i < std::ssize(row) ? row[i] : identity_;
    };
    if (shift == 0 || first < -1 || first >= std::ssize(row)) return vector(first);
    return e_.shift_lanes(vector(first), vector(first + 1), static_cast<int>(shift));
  }

  Row across_rows(Span inputs) {
    Row row(ceil_div(inputs.size(), lanes_));
    Xbyak::Label done;
    for (Index v = 0; v < std::ssize(row); ++v) row[v] = load(inputs, v);
    e_.dec(taps_left_);
    e_.jz(done);
    for (Index v = 0; totals_ && v < std::ssize(row); ++v) totals_->set(v, identity_);
    e_.count_down(taps_left_, [&] {
      next_line();
      for (Index v = 0; v < std::ssize(row); ++v)
        e_.update(row[v], [&](Vec sofar) { return combine(std::move(sofar), load(inputs, v)); });
      if (!totals_) return;
      now_and_then(e_, taps_left_, kLongestPoolChain, [&] {
        for (Index v = 0; v < std::ssize(row); ++v) totals_->take(v, row[v]);
      });
    });
    for (Index v = 0; totals_ && v < std::ssize(row); ++v) e_.assign(row[v], totals_->get(v));
    e_.L(done);
    if (const Index tail = inputs.size() % lanes_; is_max_ && tail != 0) {
      const Vec beyond =
          e_.constant_by_lane([&](int lane) { return lane < tail ? 0 : -kInfinity; });
      row.back() = e_.binary(Op::bit_or, std::move(row.back()), beyond);
    }
    return row;
  }

  // Each round doubles the window that a value covers, so a kernel of k costs log(k) maxima.
  Row running_maxima(Row row, const Strip& strip) {
    Row padded(ceil_div(strip.pad_before + strip.inputs.size(), lanes_));
    for (Index v = std::ssize(padded) - 1; v >= 0; --v) {
      padded[v] = slice(row, v * lanes_ - strip.pad_before);
      row.resize(std::min(std::ssize(row), v));
    }
    for (Index covered = 1; covered < w_.kernel; covered *= 2) {
      const Index distance = std::min(covered, w_.kernel - covered) * w_.dilation;
      for (Index v = 0; v < std::ssize(padded); ++v) {
        Vec further = slice(padded, v * lanes_ + distance);
        padded[v] = combine(std::move(padded[v]), std::move(further));
      }
    }
    return padded;
  }

  // The row's even and odd positions for a stride of 2; the row itself for a stride of 1.
  std::array<Row, 2> phases_of(Row row) {
    if (w_.stride == 1) return {std::move(row)};
    std::array<Row, 2> phases;
    if (row.size() % 2 != 0) row.push_back(identity_);
    for (std::size_t v = 0; v < row.size(); v += 2) {
      for (int odd = 0; odd < 2; ++odd)
        phases[odd].push_back(e_.every_other_lane(row[v], row[v + 1], odd));
      row[v] = row[v + 1] = {};
    }
    return phases;
  }

  void emit_forward_row() {
    const Index most = outputs_per_strip(e_, w_);
    if (most < w_.out) {
      e_.mov(first_line_, tap_line_);
      e_.mov(taps_, taps_left_);
    }
    for (Index x = 0; x < w_.out; x += most) {
      if (x > 0) {
        e_.mov(tap_line_, first_line_);
        e_.mov(taps_left_, taps_);
      }
      const Span outputs = {x, std::min(x + most, w_.out)};
      const Index start = x * w_.stride - w_.pad_before;
      const Index end = start + (outputs.size() - 1) * w_.stride + w_.extent();
      emit_strip(
          {outputs, {std::max<Index>(start, 0), std::min(end, w_.in)}, std::max<Index>(-start, 0)});
    }
  }

  // A vector of outputs from x on. The registers limit a window to a few chains of taps.
  Vec along_row(const std::array<Row, 2>& phases, Index x, const Strip& strip) {
    const auto join = [&](Vec& sofar, Vec value) {
      sofar = sofar.empty() ? std::move(value) : combine(std::move(sofar), std::move(value));
    };
    Vec total;
    Vec chain;
    for (Index tap = 0; tap < w_.kernel; ++tap) {
      const Index offset = tap * w_.dilation - strip.pad_before;
      const Index phase = offset & (w_.stride - 1);
      join(chain, slice(phases[phase], x + (offset - phase) / w_.stride));
      if (tap + 1 == w_.kernel || (!is_max_ && (tap + 1) % kLongestPoolChain == 0))
        join(total, std::exchange(chain, {}));
    }
    return total;
  }

  void emit_strip(const Strip& strip) {
    const bool doubles = is_max_ && w_.stride == 1;
    const std::array<Row, 2> phases =
        doubles ? std::array<Row, 2>{running_maxima(across_rows(strip.inputs), strip)}
                : phases_of(across_rows(strip.inputs));
    for (Index x = 0; x < strip.outputs.size(); x += lanes_) {
      const Index output = strip.outputs.begin + x;
      Vec total = doubles ? slice(phases[0], x) : along_row(phases, x, strip);
      if (!is_max_) {
        total = averaging_(std::move(total), per_row_, e_.constant_by_lane([&](int lane) {
          return averaging_.factor(w_.divisor(std::min(output + lane, w_.out - 1)));
        }));
      }
      e_.store(at(target_, output), std::move(total), std::min(lanes_, w_.out - output));
    }
  }

  // For each tap along the width, the gradients that the source rows route to it.
  std::vector<Row> routed_by_tap() {
    std::vector<Row> taps(w_.kernel, Row(ceil_div(w_.out, lanes_)));
    for (Row& row : taps) std::ranges::generate(row, [&] { return e_.zero(); });
    Xbyak::Label done;
    e_.test(taps_left_, taps_left_);
    e_.jz(done);
    e_.count_down(taps_left_, [&] {
      for (Index v = 0; v < std::ssize(taps[0]); ++v) {
        const Vec gradient = load({0, w_.out}, v);
        const Vec code = e_.load_ints(source_codes_ + tap_line_ + displacement(v * lanes_), 1,
                                      count_in({0, w_.out}, v));
        for (int tap = 0; tap < w_.kernel; ++tap) {
          const Vec share =
              select(compare(Compare::equal_int, add_int(per_row_, e_.constant_int(tap)), code),
                     gradient, identity_);
          e_.update(taps[tap][v], [&](Vec sofar) { return std::move(sofar) + share; });
        }
      }
      e_.assign(
          per_row_,
          add_int(per_row_, e_.constant_int(static_cast<std::int32_t>(height_.code_per_tap()))));
      next_line();
    });
    e_.L(done);
    return taps;
  }

  void emit_backward_row() {
    const std::vector<Row> taps = routed_by_tap();
    for (Index x = 0; x < w_.in; x += w_.stride * lanes_) {
      std::array<Vec, 2> phases;
      for (Index tap = 0; tap < w_.kernel; ++tap) {
        const Index offset = tap * w_.dilation - w_.pad_before;
        Vec& phase = phases[offset & (w_.stride - 1)];
        Vec value = slice(taps[tap], (x - offset + (offset & (w_.stride - 1))) / w_.stride);
        phase = phase.empty() ? std::move(value) : std::move(phase) + std::move(value);
      }
      for (Vec& phase : phases) phase = phase.empty() ? identity_ : phase;
      for (int half = 0; half < w_.stride && x + half * lanes_ < w_.in; ++half) {
        e_.store(at(target_, x + half * lanes_),
                 w_.stride == 1 ? phases[0] : e_.interleave_lanes(phases[0], phases[1], half),
                 std::min(lanes_, w_.in - x - half * lanes_));
      }
    }
  }

  Emitter& e_;
  const Window& height_;
  const Window& w_;
  Index lanes_;
  bool is_max_;
  // The code of a row is a subroutine, so its registers are kept from the code that calls it.
  Xbyak::Label row_code_;
  Gp source_;
  Gp source_codes_;
  Gp target_;
  Gp line_;      // these two count source values: the rows done so far,
  Gp tap_line_;  // and the next source row of this target row
  Gp taps_left_;
  Gp first_line_;  // what those two start from, for each strip
  Gp taps_;
  Vec identity_;
  Vec per_row_;  // an average's factor, or going back the code of the source row
  Averaging averaging_;
  std::optional<Totals> totals_;  // if the sums across rows are long
};

}  // namespace

void emit(Emitter& e, const PoolPlanesShape& shape) {
  const Window& w = shape.axes[2];
  const Reducer reducer = shape.op.reducer;
  if (reducer != Reducer::max && reducer != Reducer::sum &&
      (reducer != Reducer::route || shape.op.index_bytes != 1)) {
    throw Declined{
        "in channels_first, only max without indices, average, and backward max have a generator"};
  }
  if (shape.axes[0].in != 1 || shape.axes[0].kernel != 1 || w.stride > 2) {
    throw Declined{
        "in channels_first, the generator takes 2 axes and a stride of at most 2 along the width"};
  }
  if (outputs_per_strip(e, w) == 0)
    throw Declined{w.backward ? "a row does not fit the registers"
                              : "a window does not fit the registers"};
  PlanesGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
