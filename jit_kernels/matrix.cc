#include "jit_kernels/matrix.h"

#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

class ProductGenerator {
 public:
  ProductGenerator(Emitter& e, const Matrix& matrix, const Summing& summing,
                   const std::function<void(const TileRow&)>& finish)
      : e_(e),
        matrix_(matrix),
        summing_(summing),
        finish_(finish),
        panel_(e),
        left_(e),
        row_(e),
        sums_(e.reserve(Index{kMaxTileRows} * kMaxPanelVectors * matrix.lanes * kFloatBytes)) {}

  void emit_all(bool ragged) {
    const Index last = matrix_.panels() - 1;
    const bool last_differs = ragged || matrix_.vectors_in(last) != matrix_.panel_vectors;
    const Index regular = last_differs ? last : last + 1;
    Xbyak::Label top;
    Xbyak::Label next;
    e_.mov(left_, e_.arg(offsetof(Product, end_panel)));
    e_.sub(left_, e_.arg(offsetof(Product, first_panel)));
    e_.L(top);
    if (single_row_panels(matrix_.lanes) == 2 && regular >= 2) {
      Xbyak::Label single;
      e_.cmp(e_.arg(offsetof(Product, rows)), 1);
      e_.jne(single);
      e_.cmp(left_, 2);
      e_.jb(single);
      choose_panel(2);
      e_.cmp(panel_, static_cast<std::uint32_t>(regular - 1));
      e_.jae(single);
      e_.xor_(row_, row_);
      tile(1, matrix_.panel_vectors, 2);
      finish_row(sums_, 2 * matrix_.panel_vectors, false);
      e_.dec(left_);
      e_.jmp(next);
      e_.L(single);
    }
    choose_panel(1);
    if (last_differs) {
      Xbyak::Label not_last;
      e_.cmp(panel_, static_cast<std::uint32_t>(last));
      e_.jne(not_last);
      all_rows(matrix_.vectors_in(last), true);
      e_.jmp(next);
      e_.L(not_last);
    }
    if (regular > 0) all_rows(matrix_.panel_vectors, false);
    e_.L(next);
    e_.dec(left_);
    e_.jnz(top);
  }

 private:
  // Short chains end too often to keep their totals in memory. A lower tile has registers for them.
  [[nodiscard]] int tallest_tile() const {
    const int lower = tile_rows(e_.registers(), 2 * matrix_.panel_vectors);
    const bool has_short_chains = summing_.chains > 1 && matrix_.depth <= 16 * summing_.chains;
    return has_short_chains && lower >= 3 ? lower
                                          : tile_rows(e_.registers(), matrix_.panel_vectors);
  }

  // The first of the next `count` panels, in the order of this pass.
  void choose_panel(int count) {
    const Gp from_the_end(e_);
    e_.mov(panel_, e_.arg(offsetof(Product, end_panel)));
    e_.sub(panel_, left_);
    e_.lea(from_the_end, e_.ptr[left_ + displacement(-count)]);
    e_.add(from_the_end, e_.arg(offsetof(Product, first_panel)));
    e_.cmp(e_.arg(offsetof(Product, backwards)), 0);
    e_.cmovne(panel_, from_the_end);
  }

  void all_rows(int vectors, bool is_last) {
    const int most_rows = tallest_tile();
    Xbyak::Label top;
    Xbyak::Label multiplied;
    e_.xor_(row_, row_);
    e_.L(top);
    const Gp rows(e_);
    e_.mov(rows, e_.arg(offsetof(Product, rows)));
    e_.sub(rows, row_);
    Xbyak::Label chosen;
    e_.cmp(rows, most_rows + 1);
    e_.jne(chosen);
    e_.mov(rows, next_tile_rows(most_rows + 1, most_rows));
    e_.L(chosen);
    for (int height = 1; height <= most_rows; ++height) {
      Xbyak::Label taller;
      if (height < most_rows) {
        e_.cmp(rows, height);
        e_.jne(taller);
      } else {
        e_.mov(rows, height);
      }
      tile(height, vectors, 1);
      if (height < most_rows) e_.jmp(multiplied);
      e_.L(taller);
    }
    e_.L(multiplied);
    const Gp sums(e_);
    e_.lea(sums, e_.ptr[sums_]);
    e_.count_down(rows, [&] {
      finish_row(sums, vectors, is_last);
      e_.add_bytes(sums, Index{vectors} * matrix_.lanes * kFloatBytes);
      e_.inc(row_);
    });
    e_.cmp(row_, e_.arg(offsetof(Product, rows)));
    e_.jb(top);
  }

  void finish_row(const Address& sums, int vectors, bool is_last) {
    const Gp column(e_);
    e_.imul(column, panel_, matrix_.panel_vectors * matrix_.lanes);
    finish_({sums, row_, panel_, column, vectors, is_last});
    e_.fit_lanes(matrix_.lanes);
  }

  // Successive tiles of a panel fetch successive parts of the next panel into L2. Where there is
  // nothing left to fetch, the pointer follows the tile's own weights.
  void aim_prefetch(const Gp& prefetch, const Gp& weights) {
    const Index tile_bytes = matrix_.depth * kCacheLine;
    const auto panel_bytes = static_cast<std::uint32_t>(displacement(matrix_.panel_bytes()));
    const int most_rows = tallest_tile();
    Xbyak::Label aimed;
    const Gp target(e_);
    e_.mov(prefetch, weights);
    e_.cmp(left_, 1);
    e_.je(aimed);
    e_.imul(target, row_, static_cast<int>(displacement(tile_bytes / most_rows)));
    e_.cmp(target, panel_bytes);
    e_.jae(aimed);
    e_.lea(prefetch, e_.ptr[weights + target + panel_bytes]);
    e_.cmp(e_.arg(offsetof(Product, backwards)), 0);
    e_.je(aimed);
    e_.add_bytes(prefetch, -2 * matrix_.panel_bytes());
    e_.L(aimed);
  }

  std::vector<Vec> start_sums(int rows, int vectors) {
    const Index lanes = matrix_.lanes;
    const Gp bias(e_);
    const Gp row(e_);
    const Gp stride(e_);
    e_.imul(bias, panel_, static_cast<int>(matrix_.panel_vectors * lanes * kFloatBytes));
    if (summing_.starts_from_row) {
      e_.mov(row, e_.arg(summing_.rows_arg));
      e_.add(row, bias);
      e_.add_floats(row, row_, summing_.stride_arg);
      e_.imul(stride, e_.arg(summing_.stride_arg), kFloatBytes);
    }
    e_.add(bias, e_.arg(offsetof(Product, bias)));
    std::vector<Vec> sums;
    for (int r = 0; r < rows; ++r) {
      if (r > 0 && summing_.starts_from_row) e_.add(row, stride);
      for (int v = 0; v < vectors; ++v) {
        const bool from_row = summing_.starts_from_row && summing_.starts_from_row(v);
        sums.push_back(e_.own(from_row || r == 0 ? e_.aligned(at(from_row ? row : bias, v * lanes))
                                                 : sums[v]));
      }
    }
    return sums;
  }

  void tile(int rows, int panel_vectors, int panels) {
    const Index lanes = matrix_.lanes;
    const int vectors = panel_vectors * panels;
    std::vector<Vec> sums = start_sums(rows, vectors);
    const Gp weights(e_);
    e_.imul(weights, panel_, static_cast<int>(displacement(matrix_.panel_bytes())));
    e_.add(weights, e_.arg(offsetof(Product, weights)));

    // Two bases and a stride address six rows.
    const Gp x(e_);
    const Gp x3(e_);
    const Gp stride(e_);
    const Gp prefetch(e_);
    e_.mov(x, e_.arg(offsetof(Product, x)));
    e_.add_floats(x, row_, offsetof(Product, x_stride));
    if (rows > 1) e_.imul(stride, e_.arg(offsetof(Product, x_stride)), kFloatBytes);
    if (rows > 3) {
      e_.lea(x3, e_.ptr[x + stride * 2]);
      e_.add(x3, stride);
    }
    if (rows > 2) aim_prefetch(prefetch, weights);

    const Index vector_bytes = lanes * matrix_.value_bytes();
    const auto step = [&](Index k) {
      const auto input = [&](int r) {
        const Gp& base = r < 3 ? x : x3;
        return e_.broadcast(at(r % 3 == 0 ? Address(base) : base + stride * (r % 3), k));
      };
      Vec pair;
      const auto weight = [&](int v) {
        const int u = v % panel_vectors;
        const bool paired = is_paired(matrix_.storage, lanes, u, panel_vectors);
        const Index offset = v / panel_vectors * matrix_.panel_bytes() +
                             (k * panel_vectors + (paired ? u - u % 2 : u)) * vector_bytes;
        if (!paired) return e_.load_weights(weights + displacement(offset), matrix_.storage);
        if (pair.empty()) pair = e_.load(weights + displacement(offset), lanes);
        if (u % 2 == 1)
          return e_.binary(Op::bit_and, std::exchange(pair, {}),
                           e_.constant_int(static_cast<std::int32_t>(kHighHalf)));
        const bool can_keep = rows == 1 || e_.registers() > 16;
        return e_.unary(UnaryOp::shift_to_high_half, can_keep ? pair : std::exchange(pair, {}));
      };
      multiply_step(sums, rows, vectors, input, weight);
      if (rows > 2) e_.prefetch_to_l2(prefetch + displacement(k * kCacheLine));
      const Index row_bytes = panel_vectors * vector_bytes;
      for (Index p = 0; matrix_.is_streamed() && p < panels; ++p) {
        const Index ahead = p * matrix_.panel_bytes() + k * row_bytes + kStreamAhead;
        for (Index line = 0; line < row_bytes; line += kCacheLine)
          e_.prefetch_to_l1(weights + displacement(ahead + line));
      }
    };
    const auto advance = [&](Index k) {
      e_.add_bytes(weights, k * panel_vectors * vector_bytes);
      e_.add_bytes(x, k * kFloatBytes);
      if (rows > 3) e_.add_bytes(x3, k * kFloatBytes);
      if (rows > 2) e_.add_bytes(prefetch, k * kCacheLine);
    };
    summing_.chains > 1 ? add_up_interleaved(sums, step, advance) : add_up(sums, step, advance);
  }

  // These two take the sums through the whole depth, and leave them in sums_. step and advance are
  // as in Emitter::repeat.
  void add_up_interleaved(std::vector<Vec>& sums, const std::function<void(Index)>& step,
                          const std::function<void(Index)>& advance) {
    const Totals totals(e_, sums_);
    const Index chains = summing_.chains;
    const Index rounds = matrix_.depth / chains;
    const auto longer_chains = static_cast<std::uint32_t>(matrix_.depth % chains);
    const auto for_each_sum = [&](const std::function<void(Index)>& body) {
      for (Index i = 0; i < std::ssize(sums); ++i) body(i);
    };
    // A step needs up to 8 registers besides the sums.
    std::vector<Vec> held(2 * std::ssize(sums) + 8 <= e_.registers() ? sums.size() : 0);
    // Adding -0 changes nothing, not even the sign of a zero.
    for (Vec& total : held) total = e_.own(e_.constant(-0.0f));
    const Gp chain(e_);
    Xbyak::Label next;
    Xbyak::Label done;
    e_.xor_(chain, chain);
    e_.L(next);
    const Index unmoved = e_.repeat(
        rounds, ceil_div(8, std::ssize(sums)), [&](Index i) { step(i * chains); },
        [&](Index n) { advance(n * chains); });
    if (longer_chains > 0)
      if_at_most(
          e_, chain, longer_chains - 1, [&] { step(unmoved * chains); }, [] {});
    if (held.empty()) {
      if_at_most(
          e_, chain, 0, [&] { for_each_sum([&](Index i) { totals.set(i, sums[i]); }); },
          [&] {
            for_each_sum([&](Index i) {
              totals.set(i, sums[i] + e_.aligned(at(sums_, i * matrix_.lanes)));
            });
          });
    }
    for (Index i = 0; i < std::ssize(held); ++i)
      e_.update(held[i], [&](Vec total) { return std::move(total) + sums[i]; });
    e_.inc(chain);
    e_.cmp(chain, static_cast<std::uint32_t>(chains));
    e_.je(done);
    for_each_sum([&](Index i) { e_.assign(sums[i], i == 0 ? e_.constant(-0.0f) : sums[0]); });
    advance(1 - (rounds - unmoved) * chains);
    e_.jmp(next);
    e_.L(done);
    for (Index i = 0; i < std::ssize(held); ++i) totals.set(i, held[i]);
  }

  void add_up(std::vector<Vec>& sums, const std::function<void(Index)>& step,
              const std::function<void(Index)>& advance) {
    // About 16 products to a round make the loop's own instructions negligible. With 32, each
    // load strides too far for Zen 5's prefetcher, and a single row takes half as long again.
    const Index unroll = ceil_div(16, std::ssize(sums));
    const Totals totals(e_, sums_);
    const Index chains = ceil_div(matrix_.depth, kProductChain);
    if (chains <= 1) {
      e_.repeat(matrix_.depth, unroll, step, advance);
      for (Index i = 0; i < std::ssize(sums); ++i) totals.set(i, sums[i]);
      return;
    }

    // The first chain is the short one, so that one loop serves all.
    const Index first = matrix_.depth - (chains - 1) * kProductChain;
    const Gp chains_left(e_);
    const Gp rounds(e_);
    Xbyak::Label chain_ends;
    for (Index i = 0; i < std::ssize(sums); ++i) {
      totals.set(i, std::move(sums[i]));
      sums[i] = e_.zero();
    }
    for (Index k = 0; k < first % unroll; ++k) step(k);
    advance(first % unroll);
    e_.mov(chains_left, chains);
    e_.mov(rounds, first / unroll);
    if (first < unroll) e_.jmp(chain_ends);
    e_.count_down(chains_left, [&] {
      e_.count_down(rounds, [&] {
        for (Index k = 0; k < unroll; ++k) step(k);
        advance(unroll);
      });
      e_.L(chain_ends);
      for (Index i = 0; i < std::ssize(sums); ++i) {
        if (matrix_.depth > kLongestPlainProduct) {
          totals.take(i, sums[i]);
        } else {
          totals.set(i, totals.get(i) + sums[i]);
          e_.clear(sums[i]);
        }
      }
      e_.mov(rounds, kProductChain / unroll);
    });
  }

  // The shorter side of the tile waits in registers while the longer one passes by. Without FMA,
  // each product needs a register of its own, so there a weight is loaded afresh for each row.
  template <typename Input, typename Weight>
  void multiply_step(std::vector<Vec>& sums, int rows, int vectors, const Input& input,
                     const Weight& weight) {
    const bool hold_inputs = rows < vectors;
    const bool share_weights = rows > 1 && e_.has_fma();
    std::vector<Vec> held(hold_inputs ? rows : vectors);
    for (int i = 0; i < std::ssize(held); ++i) {
      if (hold_inputs) held[i] = input(i);
      if (!hold_inputs && share_weights) held[i] = e_.in_register(weight(i));
    }
    for (int outer = 0; outer < (hold_inputs ? vectors : rows); ++outer) {
      Vec passing;
      if (!hold_inputs) passing = input(outer);
      if (hold_inputs && share_weights) passing = e_.in_register(weight(outer));
      for (int inner = 0; inner < std::ssize(held); ++inner) {
        const int r = hold_inputs ? inner : outer;
        const int v = hold_inputs ? outer : inner;
        const Vec& shared_weight = hold_inputs ? passing : held[v];
        Vec& sum = sums[r * vectors + v];
        sum = mul_add(hold_inputs ? held[r] : passing, share_weights ? shared_weight : weight(v),
                      std::move(sum));
      }
    }
  }

  Emitter& e_;
  const Matrix& matrix_;
  const Summing& summing_;
  const std::function<void(const TileRow&)>& finish_;
  Gp panel_;
  Gp left_;  // panels still to do
  Gp row_;
  Address sums_;
};

}  // namespace

void emit_product(Emitter& e, const Matrix& matrix, const Summing& summing, bool ragged,
                  const std::function<void(const TileRow&)>& finish) {
  ProductGenerator(e, matrix, summing, finish).emit_all(ragged);
}

}  // namespace turnpike::detail::jit_kernels
