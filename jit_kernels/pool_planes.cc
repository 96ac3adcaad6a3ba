// Max and average pooling, and backward max, on channels-first planes. A *strip* of a row, as long
// as fits, is held in registers. It is reduced across the source rows first. The taps along the
// width are then shifts between registers, where Highway has to go through memory.
#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = PoolPlanesShape::Args;
// A row of values, vector by vector. Before and after it lies the reducer's identity.
using Row = std::vector<Vec>;

class PlanesGenerator {
 public:
  PlanesGenerator(Emitter& e, const PoolPlanesShape& shape)
      : e_(e), op_(shape.op), height_(shape.axes[1]), w_(shape.axes[2]) {}

  void emit_all() {
    Xbyak::Label start;
    e_.jmp(start);
    e_.L(row_code_);
    const Index most = targets_per_strip(w_, {e_.max_lanes(), e_.registers()});
    in_groups(w_, most, strips_left_, first_line_, 1, [&](Span targets) {
      e_.mov(tap_line_, first_line_);
      e_.mov(taps_left_, taps_);
      w_.backward ? emit_backward(targets) : emit_forward(targets);
      e_.add_bytes(target_, targets.size() * kFloatBytes);
    });
    e_.ret();

    e_.L(start);
    const Gp planes(e_), periods_left(e_);
    e_.mov(source_, e_.arg(offsetof(PoolTensors, source)));
    e_.mov(source_codes_, e_.arg(offsetof(PoolTensors, source_codes)));
    e_.mov(target_, e_.arg(offsetof(PoolTensors, target)));
    e_.mov(line_, e_.arg(offsetof(Args, source_offset)));
    e_.mov(planes, e_.arg(offsetof(Args, planes)));
    e_.count_down(planes, [&] {
      in_groups(height_, height_.period(), periods_left, line_, w_.sources(), [&](Span rows) {
        for (Index y = rows.begin; y < rows.end; ++y) call_row(y);
      });
      e_.add_bytes(line_, height_.sources() * w_.sources());
    });
  }

 private:
  // Emits body(targets) along an axis, `most` at a time. The groups that lie whole in the interior
  // are all alike, so they are a loop, which moves `line` on by `pitch` for each source.
  void in_groups(const Window& w, Index most, const Gp& left, const Gp& line, Index pitch,
                 const std::function<void(Span)>& body) {
    const Span alike = {ceil_div(w.interior.begin, most), w.interior.end / most};
    const Index advance = most / w.period() * w.advance() * pitch;
    for (Index i = 0; i * most < w.targets(); ++i) {
      const Span targets = {i * most, std::min((i + 1) * most, w.targets())};
      if (i != alike.begin || alike.size() < 2) {
        body(targets);
        continue;
      }
      e_.mov(left, alike.size());
      e_.count_down(left, [&] {
        body(targets);
        e_.add_bytes(line, advance);
      });
      e_.add_bytes(line, -advance * alike.size());
      i = alike.end - 1;
    }
  }

  void call_row(Index y) {
    const Taps taps = height_.taps(y);
    e_.lea(first_line_, e_.ptr[line_ + displacement(taps.first * w_.sources())]);
    e_.mov(taps_, taps.count);
    if (w_.backward) e_.assign(per_row_, code_constant(e_, height_.code(taps)));
    if (op_.reducer == Reducer::sum) e_.assign(per_row_, e_.constant(scale(height_, y)));
    e_.call(row_code_);
  }

  [[nodiscard]] float scale(const Window& w, Index output) const {
    return op_.scale(static_cast<float>(w.divisor(output)));
  }
  [[nodiscard]] Index count_in(Span sources, Index v) const {
    return std::min(lanes_, sources.size() - v * lanes_);
  }
  Vec load(Span sources, Index v) {
    return e_.load(at(source_ + tap_line_ * kFloatBytes, sources.begin + v * lanes_),
                   count_in(sources, v));
  }
  void next_line() { e_.add_bytes(tap_line_, height_.source_step * w_.sources()); }

  [[nodiscard]] bool is_max() const { return op_.reducer == Reducer::max; }
  [[nodiscard]] Vec combine(Vec a, Vec b) const {
    Vec no_code;
    take(merger_of(op_.reducer), 1, a, no_code, {std::move(b)});
    return a;
  }
  void join(Vec& sofar, Vec value) const {
    sofar = sofar.empty() ? std::move(value) : combine(std::move(sofar), std::move(value));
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
    e_.count_down(taps_left_, [&] {
      next_line();
      for (Index v = 0; v < std::ssize(row); ++v)
        e_.update(row[v], [&](Vec sofar) { return combine(std::move(sofar), load(inputs, v)); });
    });
    e_.L(done);
    if (const Index tail = inputs.size() % lanes_; is_max() && tail != 0) {
      const auto beyond = [&](int lane) { return lane < tail ? 0 : -kInfinity; };
      row.back() = e_.binary(Op::bit_or, std::move(row.back()), e_.constant_by_lane(beyond));
    }
    return row;
  }

  // Each round doubles the window that a value covers, so a kernel of k costs log(k) maxima.
  Row running_maxima(Row row, Span inputs, Index pad_before) {
    Row padded(ceil_div(pad_before + inputs.size(), lanes_));
    for (Index v = std::ssize(padded) - 1; v >= 0; --v) {
      padded[v] = slice(row, v * lanes_ - pad_before);
      row.resize(std::min<Index>(std::ssize(row), v));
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

  void emit_forward(Span outputs) {
    const Span inputs = w_.reach(outputs);
    const Index pad_before = inputs.begin - (outputs.begin * w_.stride - w_.pad_before);
    const bool doubles = is_max() && w_.stride == 1;
    Row row = across_rows(inputs);
    if (doubles) row = running_maxima(std::move(row), inputs, pad_before);
    const std::array<Row, 2> phases = phases_of(std::move(row));
    for (Index x = 0; x < outputs.size(); x += lanes_) {
      Vec total = doubles ? slice(phases[0], x) : Vec();
      for (Index tap = 0; tap < w_.kernel && !doubles; ++tap) {
        const Index offset = tap * w_.dilation - pad_before;
        const Index phase = offset & (w_.stride - 1);
        join(total, slice(phases[phase], x + (offset - phase) / w_.stride));
      }
      if (!is_max()) {
        Vec columns = e_.constant_by_lane(
            [&](int lane) { return scale(w_, std::min(outputs.begin + x + lane, w_.out - 1)); });
        // One division is faster than two, and two reciprocals are more exact than their product.
        total = op_.divides ? average_of(op_, std::move(total), per_row_ * columns)
                            : average_of(op_, average_of(op_, std::move(total), per_row_), columns);
      }
      e_.store(at(target_, x), std::move(total), std::min(lanes_, outputs.size() - x));
    }
  }

  // For each tap along the width, the gradients that the source rows route to it.
  std::vector<Row> routed_by_tap(Span outputs) {
    std::vector<Row> taps(w_.kernel, Row(ceil_div(outputs.size(), lanes_)));
    for (Row& row : taps) std::ranges::generate(row, [&] { return e_.zero(); });
    // The next strip starts from the same code.
    const Vec row_code = outputs.size() == w_.out ? per_row_ : e_.own(per_row_);
    Xbyak::Label done;
    e_.test(taps_left_, taps_left_);
    e_.jz(done);
    e_.count_down(taps_left_, [&] {
      for (Index v = 0; v < std::ssize(taps[0]); ++v) {
        const Vec gradient = load(outputs, v);
        const Address codes = source_codes_ + tap_line_ + displacement(outputs.begin + v * lanes_);
        const Vec named = e_.load_ints(codes, 1, count_in(outputs, v));
        for (int tap = 0; tap < w_.kernel; ++tap) {
          Vec no_code;
          take_in_place(Reducer::route, taps[tap][v], no_code,
                        {gradient, add_int(row_code, e_.constant_int(tap)), named});
        }
      }
      e_.assign(row_code, add_int(row_code, code_constant(e_, height_.code_per_tap())));
      next_line();
    });
    e_.L(done);
    return taps;
  }

  void emit_backward(Span inputs) {
    const Span outputs = w_.reach(inputs);
    const std::vector<Row> taps = routed_by_tap(outputs);
    for (Index x = 0; x < inputs.size(); x += w_.stride * lanes_) {
      std::array<Vec, 2> phases;
      for (Index tap = 0; tap < w_.kernel; ++tap) {
        const Index offset = tap * w_.dilation - w_.pad_before;
        const Index phase = offset & (w_.stride - 1);
        join(phases[phase],
             slice(taps[tap], (inputs.begin + x - offset + phase) / w_.stride - outputs.begin));
      }
      for (Vec& phase : phases) phase = phase.empty() ? identity_ : phase;
      for (int half = 0; half < w_.stride && x + half * lanes_ < inputs.size(); ++half) {
        e_.store(at(target_, x + half * lanes_),
                 w_.stride == 1 ? phases[0] : e_.interleave_lanes(phases[0], phases[1], half),
                 std::min(lanes_, inputs.size() - x - half * lanes_));
      }
    }
  }

  Emitter& e_;
  const PoolOp& op_;
  const Window& height_;
  const Window& w_;
  Index lanes_ = e_.max_lanes();
  // The code of a row is a subroutine, so its registers are kept from the code that calls it.
  Xbyak::Label row_code_;
  Gp source_{e_}, source_codes_{e_}, target_{e_}, strips_left_{e_};
  Gp line_{e_};                      // in source values: the start of the plane
  Gp first_line_{e_}, taps_{e_};     // the first source row of this target row, and how many it has
  Gp tap_line_{e_}, taps_left_{e_};  // the same, as a strip uses them up
  Vec identity_ = e_.own(e_.constant(identity_of(op_.reducer)));
  Vec per_row_ = e_.zero();  // an average's factor, or going back the code of the source row
};

}  // namespace

void emit(Emitter& e, const PoolPlanesShape& shape) { PlanesGenerator(e, shape).emit_all(); }

}  // namespace turnpike::detail::jit_kernels
