// Forward max and average pooling on channels-first planes whose rows fit the registers.
// A row is reduced across the source rows first. The taps along the width are then shifts between
// registers, where Highway has to go through memory with unaligned loads.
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
      : e_(e),
        height_(shape.axes[1]),
        w_(shape.axes[2]),
        lanes_(e.max_lanes()),
        is_max_(shape.op.reducer == Reducer::max),
        source_(e),
        target_(e),
        line_(e),
        taps_(e),
        tap_line_(e),
        taps_left_(e),
        identity_(e.own(e.constant(is_max_ ? -kInfinity : 0))),
        row_weight_(is_max_ ? Vec() : e.zero()) {}

  void emit_all() {
    Xbyak::Label row;
    Xbyak::Label start;
    e_.jmp(start);
    e_.L(row);
    emit_row();
    e_.ret();

    e_.L(start);
    const Gp planes(e_);
    e_.mov(source_, e_.arg(offsetof(Args, source)));
    e_.mov(target_, e_.arg(offsetof(Args, target)));
    e_.mov(planes, e_.arg(offsetof(Args, planes)));
    e_.count_down(planes, [&] {
      for (Index y = 0; y < height_.out;) {
        const Index rows =
            y == height_.interior.begin ? std::max<Index>(1, height_.interior.size()) : 1;
        const Taps taps = height_.taps(y);
        e_.lea(line_, e_.ptr[at(source_, taps.first * w_.in)]);
        e_.mov(taps_, taps.count);
        if (!is_max_) e_.assign(row_weight_, e_.constant(height_.weight(y)));
        const auto next_row = [&](Index) {
          e_.call(row);
          if (rows > 1) e_.add_bytes(line_, height_.stride * w_.in * kFloatBytes);
        };
        e_.repeat(rows, 1, next_row, [](Index) {});
        y += rows;
      }
      e_.add_bytes(source_, height_.in * w_.in * kFloatBytes);
    });
  }

 private:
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

  Row across_rows() {
    Row row(ceil_div(w_.in, lanes_));
    const auto load = [&](Index v) {
      return e_.load(at(tap_line_, v * lanes_), std::min(lanes_, w_.in - v * lanes_));
    };
    Xbyak::Label done;
    e_.mov(tap_line_, line_);
    for (Index v = 0; v < std::ssize(row); ++v) row[v] = load(v);
    e_.mov(taps_left_, taps_);
    e_.dec(taps_left_);
    e_.jz(done);
    e_.count_down(taps_left_, [&] {
      e_.add_bytes(tap_line_, height_.dilation * w_.in * kFloatBytes);
      for (Index v = 0; v < std::ssize(row); ++v)
        e_.update(row[v], [&](Vec sofar) { return combine(std::move(sofar), load(v)); });
    });
    e_.L(done);
    if (is_max_ && w_.in % lanes_ != 0) {
      const Vec beyond =
          e_.constant_by_lane([&](int lane) { return lane < w_.in % lanes_ ? 0 : -kInfinity; });
      row.back() = e_.binary(Op::bit_or, std::move(row.back()), beyond);
    }
    return row;
  }

  // Each round doubles the window that a value covers, so a kernel of k costs log(k) maxima.
  Row running_maxima(Row row) {
    Row padded(ceil_div(w_.pad_before + w_.in, lanes_));
    for (Index v = std::ssize(padded) - 1; v >= 0; --v) {
      padded[v] = slice(row, v * lanes_ - w_.pad_before);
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

  void emit_row() {
    const bool doubles = is_max_ && w_.stride == 1;
    const std::array<Row, 2> phases =
        doubles ? std::array<Row, 2>{running_maxima(across_rows())} : phases_of(across_rows());
    for (Index x = 0; x < w_.out; x += lanes_) {
      Vec total = doubles ? slice(phases[0], x) : Vec();
      for (Index tap = 0; !doubles && tap < w_.kernel; ++tap) {
        const Index offset = tap * w_.dilation - w_.pad_before;
        const Index phase = offset & (w_.stride - 1);
        Vec value = slice(phases[phase], x + (offset - phase) / w_.stride);
        total = tap == 0 ? std::move(value) : combine(std::move(total), std::move(value));
      }
      if (!is_max_)
        total = std::move(total) * (row_weight_ * e_.constant_by_lane([&](int lane) {
                  return w_.weight(std::min(x + lane, w_.out - 1));
                }));
      e_.store(at(target_, x), std::move(total), std::min(lanes_, w_.out - x));
    }
    e_.add_bytes(target_, w_.out * kFloatBytes);
  }

  Emitter& e_;
  const Window& height_;
  const Window& w_;
  Index lanes_;
  bool is_max_;
  Gp source_;
  Gp target_;
  Gp line_;  // the first source row of the next target row
  Gp taps_;  // and how many it has
  // The row's code is a subroutine, so its registers are kept from the code that calls it.
  Gp tap_line_;
  Gp taps_left_;
  Vec identity_;
  Vec row_weight_;
};

}  // namespace

void emit(Emitter& e, const PoolPlanesShape& shape) {
  const Window& w = shape.axes[2];
  if (shape.op.reducer != Reducer::max && shape.op.reducer != Reducer::sum) {
    throw Declined{
        "in channels_first, only forward max and average without indices have a generator"};
  }
  if (shape.axes[0].in != 1 || shape.axes[0].kernel != 1 || w.stride > 2) {
    throw Declined{
        "in channels_first, the generator takes 2 axes and a stride of at most 2 along the width"};
  }
  if (w.in + w.pad_before + w.pad_after > Index{e.registers() - 6} * e.max_lanes())
    throw Declined{"a row does not fit the registers"};
  PlanesGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
