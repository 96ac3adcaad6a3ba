#include "jit_kernels/tile.h"

#include <bit>
#include <deque>

#include "jit_kernels/epilogue.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = ProductShape::Args;

// A base register and the stride address this many rows.
constexpr int kRowsPerBase = 3;

// One row of a panel, for decode_weights.
struct WeightRow {
  Emitter& e;
  Address row;
  Index lanes;
  Index vectors;
  Index vector_bytes;
  bool keeps_pairs;  // a pair of bf16 vectors waits in a register for its second use
  Vec pair = {};

  [[nodiscard]] Address at(int v) const { return row + displacement(v * vector_bytes); }
  Vec words(int v) {
    if (vector_bytes == lanes * kFloatBytes) return e.aligned(at(v));
    if (!pair.empty()) return std::exchange(pair, {});
    Vec loaded = e.load(at(v), lanes);
    if (keeps_pairs) pair = loaded;
    return loaded;
  }
  Vec halves(int v) { return e.load_halves(at(v)); }
  Vec f16(int v) { return e.load_f16(at(v)); }
};

class TileGenerator {
 public:
  TileGenerator(Emitter& e, const ProductShape& shape, const Tile& tile)
      : e_(e),
        shape_(shape),
        matrix_(shape.matrix),
        tile_(tile),
        vectors_(tile.panel_vectors * tile.panels),
        row_bytes_(tile.panel_vectors * matrix_.vector_bytes()),
        sums_(start_sums()),
        weights_(e),
        stride_(e) {}

  std::vector<Vec> emit(const TapWalk& walk) && {
    aim_pointers();
    const auto [x_moved, rows_moved] =
        walk.emit(sums_, {[&](Index x_offset, Index row, Index count) {
                            count == 1 ? step(x_offset, row, {}) : slide(x_offset, row, count);
                          },
                          [&](Index x_floats, Index rows) { advance(x_floats, rows); },
                          [&](const Xbyak::Operand& bytes) {
                            for (const Gp& base : bases_) e_.add(base, bytes);
                          },
                          [&](const Xbyak::Operand& rows) {
                            const Gp bytes(e_);
                            e_.imul(bytes, rows, static_cast<int>(row_bytes_));
                            e_.add(weights_, bytes);
                          },
                          sliding_steps()});
    if (shape_.tail_values != 0) {
      // The values that were taken before have weights of 0, but one of them may be infinite.
      const Vec is_new = e_.constant_by_lane([&](int lane) {
        const bool counts = lane % matrix_.fold >= matrix_.fold - shape_.tail_values;
        return std::bit_cast<float>(counts ? ~0U : 0U);
      });
      step(shape_.tail_offset - x_moved, matrix_.depth - 1 - rows_moved, is_new);
    }
    return std::move(sums_);
  }

 private:
  // pointer = an Args field, plus that many bytes for each panel before the tile's.
  void aim_at_panel(const Gp& pointer, std::size_t field, Index bytes) const {
    if (tile_.panel == nullptr) return e_.mov(pointer, e_.arg(field));
    e_.imul(pointer, *tile_.panel, static_cast<int>(displacement(bytes)));
    e_.add(pointer, e_.arg(field));
  }

  [[nodiscard]] std::vector<Vec> start_sums() const {
    const Index lanes = e_.max_lanes();
    const Gp bias(e_);
    const Gp row(e_);
    const Gp stride(e_);
    if (shape_.started_vectors != 0) {
      aim_at_row(e_, kStart, tile_.row, row, stride);
      if (tile_.panel != nullptr) {
        e_.imul(bias, *tile_.panel, static_cast<int>(matrix_.panel_vectors * lanes * kFloatBytes));
        e_.add(row, bias);
      }
    }
    aim_at_panel(bias, offsetof(Args, bias), kFloatBytes * matrix_.panel_vectors * matrix_.lanes);
    std::vector<Vec> sums;
    for (int r = 0; r < tile_.rows; ++r) {
      if (r > 0 && shape_.started_vectors != 0) e_.lea(row, e_.ptr[row + stride * kFloatBytes]);
      for (int v = 0; v < vectors_; ++v) {
        const bool is_started = (shape_.started_vectors >> v % tile_.panel_vectors & 1U) != 0;
        sums.push_back(is_started              ? e_.load(at(row, v * lanes), lanes)
                       : r > 0                 ? e_.own(sums[v])
                       : shape_.by_positions() ? e_.broadcast(at(bias, v))
                                               : e_.load(at(bias, v * lanes), lanes));
      }
    }
    return sums;
  }

  void aim_pointers() {
    aim_at_panel(weights_, offsetof(Args, weights), matrix_.panel_bytes());
    e_.add_bytes(weights_, shape_.first_step * row_bytes_);
    e_.imul(stride_, e_.arg(offsetof(Args, x_stride)), kFloatBytes);
    const Gp& x = bases_.emplace_back(e_);
    e_.mov(x, stride_);
    e_.imul(x, tile_.row);
    if (shape_.is_depthwise()) {
      const Gp own(e_);
      aim_at_panel(own, offsetof(Args, x),
                   kFloatBytes * matrix_.panel_vectors * shape_.x_per_vector);
      e_.add(x, own);
    } else {
      e_.add(x, e_.arg(offsetof(Args, x)));
    }
    for (int r = kRowsPerBase; r < tile_.rows; r += kRowsPerBase) {
      const Gp& before = bases_.back();
      const Gp& base = bases_.emplace_back(e_);
      e_.lea(base, e_.ptr[before + stride_ * 2]);
      e_.add(base, stride_);
    }
    if (tile_.aim_prefetch) tile_.aim_prefetch(prefetch_.emplace(e_), weights_);
  }

  void advance(Index x_floats, Index rows) {
    e_.add_bytes(weights_, rows * row_bytes_);
    for (const Gp& base : bases_) e_.add_bytes(base, x_floats * kFloatBytes);
    if (prefetch_) e_.add_bytes(*prefetch_, rows * kCacheLine);
  }

  // Beside the sums and the weights, x needs a register, and so does a product without FMA.
  [[nodiscard]] Index sliding_steps() const {
    const Index room = e_.registers() - std::ssize(sums_) - (e_.has_fma() ? 1 : 2);
    return shape_.steps_per_row == 0 || tile_.rows == 1
               ? 1
               : std::min<Index>(room, Tuning::kMostSlidingSteps);
  }

  // Each sum still takes its steps in order.
  void slide(Index x_offset, Index row, Index count) {
    const Index pitch = shape_.steps_per_row;
    for (int v = 0; v < vectors_; ++v) {
      std::vector<Vec> weights(count);
      for (Index k = 0; k < count; ++k)
        weights[k] =
            e_.load(weights_ + displacement((row + k) * row_bytes_ + v * matrix_.vector_bytes()),
                    e_.lanes());
      for (Index place = 0; place < (tile_.rows - 1) * pitch + count; ++place) {
        const Vec x = e_.load(
            at(bases_[0], x_offset + place * shape_.x_step + v * shape_.x_per_vector), e_.lanes());
        for (int r = 0; r < tile_.rows; ++r) {
          if (const Index k = place - r * pitch; k >= 0 && k < count)
            add_product(r, v, weights[k], x);
        }
      }
    }
  }

  // `mask`, if not empty, clears some lanes of x.
  void step(Index x_offset, Index row, const Vec& mask) {
    const auto row_of_x = [&](int r) {
      const Gp& base = bases_[r / kRowsPerBase];
      const int below = r % kRowsPerBase;
      return below == 0 ? Address(base) : base + stride_ * below;
    };
    const auto input = [&](int r) {
      Vec x = e_.broadcast(at(row_of_x(r), x_offset),
                           shape_.by_positions() ? e_.max_lanes() : matrix_.fold);
      return mask.empty() ? x : e_.binary(Op::bit_and, std::move(x), mask);
    };
    const auto panel_row = [&](int panel) {
      return weights_ + displacement(panel * matrix_.panel_bytes() + row * row_bytes_);
    };
    WeightRow weights = {e_,
                         {},
                         matrix_.lanes,
                         tile_.panel_vectors,
                         matrix_.vector_bytes(),
                         tile_.rows == 1 || e_.registers() > 16};
    const auto weight = [&](int v) {
      weights.row = panel_row(v / tile_.panel_vectors);
      return shape_.by_positions()
                 ? e_.broadcast(weights.at(v))
                 : decode_weights(matrix_.storage, weights, v % tile_.panel_vectors);
    };
    if (shape_.is_depthwise()) {
      for (int v = 0; v < vectors_; ++v) {
        const Vec w = e_.in_register(weight(v));
        for (int r = 0; r < tile_.rows; ++r)
          add_product(r, v, w,
                      e_.load(at(row_of_x(r), x_offset + v * shape_.x_per_vector), e_.lanes()));
      }
      return;
    }
    multiply_step(input, weight);

    if (prefetch_) e_.prefetch_to_l2(*prefetch_ + displacement(row * kCacheLine));
    for (int panel = 0; shape_.streams_weights && panel < tile_.panels; ++panel) {
      for (Index line = 0; line < row_bytes_; line += kCacheLine)
        e_.prefetch_to_l1(panel_row(panel) + displacement(Tuning::kStreamAhead + line));
    }
  }

  // The shorter side of the tile waits in registers while the longer one passes by. Without FMA,
  // each product needs a register of its own, so there a weight is loaded afresh for each row.
  void multiply_step(const std::function<Vec(int)>& input, const std::function<Vec(int)>& weight) {
    const int rows = tile_.rows;
    const bool hold_inputs = rows < vectors_;
    const bool share_weights = rows > 1 && e_.has_fma();
    std::vector<Vec> held(hold_inputs ? rows : vectors_);
    for (int i = 0; i < std::ssize(held); ++i) {
      if (hold_inputs) held[i] = input(i);
      if (!hold_inputs && share_weights) held[i] = e_.in_register(weight(i));
    }
    for (int outer = 0; outer < (hold_inputs ? vectors_ : rows); ++outer) {
      Vec passing;
      if (!hold_inputs) passing = input(outer);
      if (hold_inputs && share_weights) passing = e_.in_register(weight(outer));
      for (int inner = 0; inner < std::ssize(held); ++inner) {
        const int r = hold_inputs ? inner : outer;
        const int v = hold_inputs ? outer : inner;
        const Vec& x = hold_inputs ? held[r] : passing;
        add_product(r, v, x, !share_weights ? weight(v) : hold_inputs ? passing : held[v]);
      }
    }
  }

  void add_product(int row, int vector, const Vec& a, Vec b) {
    Vec& sum = sums_[row * vectors_ + vector];
    sum = sum.empty() ? a * std::move(b) : mul_add(a, std::move(b), std::move(sum));
  }

  Emitter& e_;
  const ProductShape& shape_;
  const Matrix& matrix_;
  const Tile& tile_;
  int vectors_;
  Index row_bytes_;
  std::vector<Vec> sums_;
  Gp weights_;
  Gp stride_;  // of x, in bytes
  std::deque<Gp> bases_;
  std::optional<Gp> prefetch_;
};

}  // namespace

std::vector<Vec> multiply(Emitter& e, const ProductShape& shape, const TapWalk& walk,
                          const Tile& tile) {
  return TileGenerator(e, shape, tile).emit(walk);
}

}  // namespace turnpike::detail::jit_kernels
