// Walks a product tile by tile. A panel is used for all rows before the next is touched.
#include "jit_kernels/epilogue.h"
#include "jit_kernels/tile.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = ProductShape::Args;

class ProductGenerator {
 public:
  ProductGenerator(Emitter& e, const ProductShape& shape)
      : e_(e),
        shape_(shape),
        matrix_(shape.matrix),
        lanes_(e.max_lanes()),
        panel_(e),
        left_(e),
        row_(e),
        sums_(e.reserve(kFloatBytes * e.registers() * lanes_)),
        walk_(e, shape, sums_) {}

  void emit_all() {
    const Index last = matrix_.panels() - 1;
    const bool last_differs =
        shape_.last_lanes != lanes_ || matrix_.vectors_in(last) != matrix_.panel_vectors;
    const Index regular = last_differs ? last : last + 1;
    Xbyak::Label top;
    Xbyak::Label next;
    e_.mov(left_, e_.arg(offsetof(Args, end_panel)));
    e_.sub(left_, e_.arg(offsetof(Args, first_panel)));
    e_.L(top);
    e_.mov(row_, e_.arg(offsetof(Args, first_row)));
    if (Tuning::single_row_panels(e_.max_lanes()) == 2 && regular >= 2 && !shape_.by_positions() &&
        shape_.usual_rows <= 1)
      try_two_panels(regular, next);
    choose_panel(1);
    if (last_differs) {
      Xbyak::Label not_last;
      e_.cmp(panel_, static_cast<std::uint32_t>(last));
      e_.jne(not_last);
      all_rows(matrix_.vectors_in(last), shape_.last_lanes);
      e_.jmp(next);
      e_.L(not_last);
    }
    if (regular > 0) all_rows(matrix_.panel_vectors, lanes_);
    e_.L(next);
    e_.dec(left_);
    e_.jnz(top);
  }

 private:
  // With short chains, a lower tile that has registers for its totals too is faster.
  [[nodiscard]] int tallest_tile() const {
    const int lower =
        Tuning::tile_rows(e_.registers(), 2 * matrix_.panel_vectors, shape_.by_positions());
    return walk_.has_short_chains() && 2 * lower >= shape_.tile_rows && lower > 1
               ? lower
               : shape_.tile_rows;
  }

  // Bit h is set if there is a tile of h rows.
  [[nodiscard]] unsigned heights(Index most) const {
    if (shape_.usual_rows == 0) return ~0U;
    unsigned bits = 1U << 1;
    Index left = std::min(shape_.usual_rows, 2 * most + shape_.usual_rows % most);
    for (Index height = 0; left > 0; left -= height)
      bits |= 1U << (height = Tuning::next_tile_rows(left, most));
    return bits;
  }

  // The first of the next `count` panels, in the order of this pass.
  void choose_panel(int count) {
    const Gp from_the_end(e_);
    e_.mov(panel_, e_.arg(offsetof(Args, end_panel)));
    e_.sub(panel_, left_);
    e_.lea(from_the_end, e_.ptr[left_ + displacement(-count)]);
    e_.add(from_the_end, e_.arg(offsetof(Args, first_panel)));
    e_.cmp(e_.arg(offsetof(Args, backwards)), 0);
    e_.cmovne(panel_, from_the_end);
  }

  // If there is a single row, and the next two panels are regular, takes both and jumps to `next`.
  void try_two_panels(Index regular, const Xbyak::Label& next) {
    Xbyak::Label single;
    e_.lea(panel_, e_.ptr[row_ + 1]);
    e_.cmp(panel_, e_.arg(offsetof(Args, end_row)));
    e_.jne(single);
    e_.cmp(left_, 2);
    e_.jb(single);
    choose_panel(2);
    e_.cmp(panel_, static_cast<std::uint32_t>(regular - 1));
    e_.jae(single);
    const int vectors = 2 * matrix_.panel_vectors;
    finish_or_park(multiply(e_, shape_, walk_, {1, matrix_.panel_vectors, 2, row_, &panel_}),
                   vectors, lanes_);
    if (!shape_.epilogue.is_light())
      finish_parked(Epilogue(e_, shape_, row_, &panel_), sums_, 1, vectors, lanes_);
    e_.dec(left_);
    e_.jmp(next);
    e_.L(single);
  }

  void all_rows(int vectors, int last_lanes) {
    const int most_rows = tallest_tile();
    Xbyak::Label top;
    Xbyak::Label chosen;
    Xbyak::Label multiplied;
    e_.L(top);
    const Gp rows(e_);
    e_.mov(rows, e_.arg(offsetof(Args, end_row)));
    e_.sub(rows, row_);
    e_.cmp(rows, most_rows + 1);
    e_.jne(chosen);
    e_.mov(rows, Tuning::next_tile_rows(most_rows + 1, most_rows));
    e_.L(chosen);
    for (int height = most_rows; height >= 1; --height) {
      if ((heights(most_rows) >> height & 1U) == 0) continue;
      Xbyak::Label lower;
      if (height > 1) {
        e_.cmp(rows, height);
        e_.jb(lower);
      }
      if (height == most_rows || shape_.usual_rows != 0) e_.mov(rows, height);
      Tile tile = {height, vectors, 1, row_, &panel_};
      if (height >= Tuning::kLeastPrefetchingRows && !shape_.by_positions() &&
          !shape_.is_depthwise() && (matrix_.panels() > 1 || shape_.streams_weights))
        tile.aim_prefetch = [&](const Gp& pointer, const Gp& own) { aim_prefetch(pointer, own); };
      finish_or_park(multiply(e_, shape_, walk_, tile), vectors, last_lanes);
      if (height > 1) e_.jmp(multiplied);
      e_.L(lower);
    }
    e_.L(multiplied);
    if (shape_.epilogue.is_light()) {
      e_.add(row_, rows);
    } else {
      finish_parked_rows(rows, vectors, last_lanes);
    }
    e_.cmp(row_, e_.arg(offsetof(Args, end_row)));
    e_.jb(top);
  }

  // Successive tiles of a panel fetch successive parts of the next panel into L2. Where there is
  // nothing left to fetch, the pointer follows the tile's own weights.
  void aim_prefetch(const Gp& prefetch, const Gp& weights) {
    const Index bytes_per_row = matrix_.depth * kCacheLine / tallest_tile();
    const auto panel_bytes = static_cast<std::uint32_t>(displacement(matrix_.panel_bytes()));
    Xbyak::Label nothing_left;
    Xbyak::Label aimed;
    e_.lea(prefetch, e_.ptr[weights + panel_bytes]);
    const Gp other(e_);
    e_.lea(other, e_.ptr[weights + displacement(-matrix_.panel_bytes())]);
    e_.cmp(e_.arg(offsetof(Args, backwards)), 0);
    e_.cmovne(prefetch, other);
    e_.cmp(left_, 1);
    e_.cmove(prefetch, e_.arg(offsetof(Args, next_weights)));
    e_.test(prefetch, prefetch);
    e_.jz(nothing_left);

    const Gp& offset = other;
    e_.mov(offset, row_);
    e_.sub(offset, e_.arg(offsetof(Args, first_row)));
    e_.imul(offset, offset, static_cast<int>(displacement(bytes_per_row)));
    e_.add(prefetch, offset);
    e_.cmp(offset, panel_bytes);
    e_.jb(aimed);
    e_.L(nothing_left);
    e_.mov(prefetch, weights);
    e_.L(aimed);
  }

  // A light epilogue takes the sums straight from their registers. For any other they are parked on
  // the stack, which frees the registers, and lets all heights of tile share one copy of its code.
  void finish_or_park(const std::vector<Vec>& sums, int vectors, int last_lanes) {
    if (!shape_.epilogue.is_light()) {
      for (Index i = 0; i < std::ssize(sums); ++i) e_.store(at(sums_, i * lanes_), sums[i], lanes_);
      return;
    }
    const Epilogue epilogue(e_, shape_, row_, &panel_);
    for (Index first = 0; first < std::ssize(sums); first += vectors) {
      if (first > 0) epilogue.move_down(1);
      epilogue.emit(1, vectors / shape_.gates, last_lanes,
                    [&](int, int v) { return sums[first + v]; });
    }
  }

  void finish_parked(const Epilogue& epilogue, const Address& sums, int rows, int vectors,
                     int last_lanes) {
    epilogue.emit(rows, vectors / shape_.gates, last_lanes, [&](Index row, Index v) {
      return e_.load(at(sums, (row * vectors + v) * lanes_), e_.lanes());
    });
  }

  // Takes as many rows at a time as the epilogue interleaves. Uses up `rows`, and moves row_ on.
  void finish_parked_rows(const Gp& rows, int vectors, int last_lanes) {
    const Epilogue epilogue(e_, shape_, row_, &panel_);
    const int most = std::clamp(most_interleaved(e_, shape_.epilogue) * shape_.gates / vectors, 1,
                                shape_.usual_rows == 1 ? 1 : Epilogue::kMostRows);
    const Gp sums(e_);
    Xbyak::Label top;
    Xbyak::Label done;
    e_.add(row_, rows);
    e_.lea(sums, e_.ptr[sums_]);
    e_.L(top);
    for (int count = most; count >= 1; --count) {
      Xbyak::Label fewer;
      if (count > 1) {
        e_.cmp(rows, count);
        e_.jb(fewer);
      }
      finish_parked(epilogue, sums, count, vectors, last_lanes);
      if (count < most) {
        e_.jmp(done);
      } else {
        e_.sub(rows, count);
        e_.jz(done);
        e_.add_bytes(sums, kFloatBytes * count * vectors * lanes_);
        epilogue.move_down(count);
        e_.jmp(top);
      }
      e_.L(fewer);
    }
    e_.L(done);
  }

  Emitter& e_;
  const ProductShape& shape_;
  const Matrix& matrix_;
  int lanes_;
  Gp panel_;
  Gp left_;  // panels still to do
  Gp row_;
  Address sums_;
  TapWalk walk_;
};

}  // namespace

void emit(Emitter& e, const ProductShape& shape) {
  shape.matrix.fold > 1 ? emit_folded_product(e, shape) : ProductGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
