// A block of pooling targets, with vectors along the channels. A *tile* of some columns by some
// vectors stays in registers through its taps. All counts are read at run time, so the code has the
// same size for any row and any window.
#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = PoolBlockShape::Args;
static_assert(offsetof(Args, tensors) == 0 && offsetof(Loop, count) == 0);
constexpr std::size_t kFirst = offsetof(Args, first);

constexpr std::size_t kColumns = offsetof(Args, targets) + 3 * sizeof(Loop);
constexpr std::size_t kWidthTaps = offsetof(Args, taps) + 2 * sizeof(Loop);

class BlockGenerator {
 public:
  BlockGenerator(Emitter& e, const PoolBlockShape& shape)
      : e_(e), shape_(shape), reducer_(shape.op.reducer) {
    e_.fit_lanes(count_);
    for (Address& place : saved_) place = e.reserve(2 * kCacheLine);
    if (shape.has_long_sums) totals_.emplace(e, Totals::reserve(e, e.registers()));
  }

  void emit_all() {
    e_.mov(source_, e_.arg(offsetof(PoolTensors, source)));
    e_.mov(source_at_, e_.arg(kFirst + offsetof(Position, source)));
    e_.mov(target_at_, e_.arg(kFirst + offsetof(Position, target)));
    if (reads_codes(reducer_))
      e_.mov(source_codes_.emplace(e_), e_.arg(offsetof(PoolTensors, source_codes)));
    const Address first_code = e_.arg_address(kFirst + offsetof(Position, code));
    if (shape_.op.index_bytes != 0) code_ = e_.broadcast(first_code);
    over_targets(0);
  }

 private:
  // Emits a body that may move the sources, targets and codes on, and then moves them back.
  void and_back(std::size_t depth, const std::function<void()>& body) {
    const Address& place = saved_[depth];
    e_.mov(e_.qword[place], source_at_);
    if (depth < 4) e_.mov(e_.qword[place + 8], target_at_);
    if (!code_.empty()) e_.store(place + kCacheLine, code_, e_.lanes());
    body();
    e_.mov(source_at_, e_.qword[place]);
    if (depth < 4) e_.mov(target_at_, e_.qword[place + 8]);
    if (!code_.empty()) e_.assign(code_, e_.aligned(place + kCacheLine));
  }

  // One step of a Loop in the Args, and one that is known here.
  void step(std::size_t loop) {
    const std::size_t by = loop + offsetof(Loop, step);
    e_.add(source_at_, e_.arg(by + offsetof(Position, source)));
    if (loop < kColumns) e_.add(target_at_, e_.arg(by + offsetof(Position, target)));
    if (code_.empty()) return;
    e_.assign(code_, add_int(code_, e_.broadcast(e_.arg_address(by + offsetof(Position, code)))));
  }
  void move_on(const Position& by, Index times) {
    e_.add_bytes(source_at_, by.source * times);
    e_.add_bytes(target_at_, by.target * times);
    if (by.code != 0) e_.assign(code_, add_int(code_, code_constant(e_, by.code * times)));
  }
  Vec load(Index offset) { return e_.load(at(source_ + source_at_ * kFloatBytes, offset), count_); }

  void over_targets(std::size_t depth) {
    if (depth == 3) return and_back(depth, [&] { over_columns(); });
    // These counts are on the stack, since the inner loops need all the registers.
    const std::size_t loop = offsetof(Args, targets) + depth * sizeof(Loop);
    const Xbyak::Address round = e_.qword[saved_[depth] + 16];
    e_.mov(round, 0);
    and_back(depth, [&] {
      Xbyak::Label top;
      e_.L(top);
      over_targets(depth + 1);
      step(loop);
      e_.inc(round);
      const Gp count(e_);
      e_.mov(count, e_.arg(loop));
      e_.cmp(round, count);
      e_.jl(top);
    });
  }

  // Wide tiles first, and then single columns.
  void over_columns() {
    // A code doubles the registers, and the comparisons need 10 more.
    const Index room = writes_codes(reducer_) ? e_.registers() / 2 - 5 : e_.registers();
    const Index most = std::min(Tuning::Pooling::kJitTile, room);
    const Index vectors = ceil_div(shape_.channels, count_);
    const Index high = ceil_div(vectors, ceil_div(vectors, most));
    const Index shared = shape_.shares_columns ? shape_.most_taps[2] - 1 : 0;
    const Index widest =
        shared > 0 ? Tuning::Pooling::held_columns(e_.registers()) - shared : most / high;
    // An even cut leaves few columns over.
    const Index usual = std::max<Index>(1, shape_.columns);
    const Gp left(e_);
    e_.mov(left, e_.arg(kColumns));
    const Index tiles = ceil_div(usual, widest);
    const Index wide = shared > 0 ? ceil_div(usual, tiles) : usual / tiles;
    for (Index n = wide; n > 0; n = n == 1 ? 0 : 1) {
      // Only the interior has several columns, so there the width's taps are known.
      shared_ = n > 1 ? shared : 0;
      Xbyak::Label top, test, done;
      e_.jmp(test);
      e_.L(top);
      over_channels(n + shared_, shared_ > 0 ? 1 : high);
      move_on(shape_.column_step, n);
      e_.sub(left, static_cast<std::uint32_t>(n));
      e_.L(test);
      e_.cmp(left, static_cast<std::uint32_t>(n));
      e_.jge(top);
      if (shared_ == 0) continue;
      // A single column shares nothing, so the last tile steps back over the one before instead.
      e_.test(left, left);
      e_.jz(done);
      e_.cmp(e_.arg(kColumns), static_cast<std::uint32_t>(n));
      e_.jl(done);
      move_on(shape_.column_step, -1);
      e_.inc(left);
      e_.jmp(test);
      e_.L(done);
    }
  }

  void over_channels(Index columns, Index high) {
    constexpr Position kChannel = {1, 1, 0};
    const auto reduce = [&](Index channels) {
      std::vector<Position> tile;
      for (Index x = 0; x < columns; ++x) {
        // The last vector overlaps the one before, if the channels do not fill it.
        const Position column = Position().plus(shape_.column_step, x);
        for (Index c = 0; c < channels; c += count_)
          tile.push_back(column.plus(kChannel, std::min(c, channels - count_)));
      }
      reduce_tile(tile);
    };
    const Index each = high * count_;
    if (shape_.channels <= each) return reduce(shape_.channels);
    const Gp rounds(e_);
    e_.mov(rounds, shape_.channels / each);
    e_.count_down(rounds, [&] {
      reduce(each);
      move_on(kChannel, each);
    });
    if (shape_.channels % each != 0) reduce(shape_.channels % each);
    move_on(kChannel, -(shape_.channels / each * each));
  }

  // Calls body(weight) inside the loops over the taps, from one axis inwards.
  void over_taps(std::size_t axis, const Vec& weight, const std::function<void(const Vec&)>& body) {
    if (axis == 3) return body(weight);
    if (shape_.most_taps[axis] == 0) return over_taps(axis + 1, weight, body);
    const std::size_t loop = offsetof(Args, taps) + axis * sizeof(Loop);
    std::optional<Gp> weights;
    if (!weight.empty()) e_.mov(weights.emplace(e_), e_.arg(loop + offsetof(Loop, weights)));
    const auto inner = [&] {
      over_taps(axis + 1, weights ? e_.broadcast(*weights) * weight : weight, body);
    };
    // Shared columns all have the same weight, and are combined afterwards.
    if (axis == 2 && shared_ > 0) return inner();
    const Gp left(e_);
    e_.mov(left, e_.arg(loop));
    and_back(4 + axis, [&] {
      Xbyak::Label next;
      if (starts_from_first_tap()) e_.jmp(next);
      e_.count_down(left, [&] {
        inner();
        e_.L(next);
        step(loop);
        for (int byte = 0; weights && byte < kFloatBytes; ++byte)
          e_.add(*weights, e_.arg(loop + offsetof(Loop, weight_step)));
      });
    });
  }

  // With a single loop over the taps, its first round can be a plain load.
  [[nodiscard]] bool starts_from_first_tap() const {
    const auto loops = 3 - std::ranges::count(shape_.most_taps, 0) - (shared_ > 0 ? 1 : 0);
    return (reducer_ == Reducer::max || reducer_ == Reducer::sum) && !totals_ && loops == 1;
  }

  // The codes in a tile count as for its first column until they are stored.
  void reduce_tile(const std::vector<Position>& tile) {
    const Index size = std::ssize(tile);
    const int index_bytes = static_cast<int>(shape_.op.index_bytes);
    std::vector<Vec> values(size), codes(size);
    for (Index i = 0; i < size; ++i) {
      Vec identity = is_sum(reducer_) ? e_.zero() : e_.constant(identity_of(reducer_));
      values[i] = starts_from_first_tap() ? load(tile[i].source) : e_.own(std::move(identity));
      if (writes_codes(reducer_))
        codes[i] = e_.own(reducer_ == Reducer::argmax ? code_ : code_constant(e_, INT32_MAX));
      if (totals_) totals_->set(i, values[i]);
    }
    const Xbyak::Address chain = e_.qword[saved_[4] + 16];
    if (totals_) e_.mov(chain, kLongestPoolChain);

    Xbyak::Label no_taps;
    if (reducer_ >= Reducer::route) {
      e_.cmp(e_.arg(kWidthTaps), 0);
      e_.je(no_taps);
    }
    over_taps(0, reducer_ == Reducer::spread ? e_.constant(1) : Vec(), [&](const Vec& weight) {
      for (Index i = 0; i < size; ++i) {
        PoolTap<Vec> tap = {load(tile[i].source), code_, {}, weight};
        const int bytes = reducer_ == Reducer::route ? index_bytes : 4;
        const std::size_t offset = displacement(tile[i].source * bytes);
        if (source_codes_)
          tap.source_code =
              e_.load_ints(*source_codes_ + source_at_ * bytes + offset, bytes, count_);
        take_in_place(reducer_, values[i], codes[i], std::move(tap));
      }
      if (!totals_) return;
      Xbyak::Label is_short;
      e_.dec(chain);
      e_.jnz(is_short);
      for (Index i = 0; i < size; ++i) totals_->take(i, values[i]);
      e_.mov(chain, kLongestPoolChain);
      e_.L(is_short);
    });
    e_.L(no_taps);

    const Gp target(e_);
    e_.mov(target, e_.arg(offsetof(PoolTensors, target)));
    Vec scale;
    if (reducer_ == Reducer::sum) scale = e_.broadcast(e_.arg_address(offsetof(Args, scale)));
    for (Index i = 0; i < size && totals_; ++i) values[i] = std::move(values[i]) + totals_->get(i);
    for (Index i = 0; i < size - shared_; ++i) {
      for (Index k = 1; k <= shared_; ++k)
        take(merger_of(reducer_), 1, values[i], codes[i], {values[i + k]});
      if (!scale.empty()) values[i] = average_of(shape_.op, std::move(values[i]), scale);
      e_.store(at(target + target_at_ * kFloatBytes, tile[i].target), std::move(values[i]), count_);
    }
    if (!writes_codes(reducer_)) return;
    e_.mov(target, e_.arg(offsetof(PoolTensors, target_codes)));
    for (Index i = 0; i < size; ++i) {
      if (tile[i].code != 0)
        codes[i] = add_int(std::move(codes[i]), code_constant(e_, tile[i].code));
      const Address to =
          target + target_at_ * index_bytes + displacement(tile[i].target * index_bytes);
      e_.store_ints(to, std::move(codes[i]), index_bytes, count_);
    }
  }

  Emitter& e_;
  const PoolBlockShape& shape_;
  Reducer reducer_;
  Index count_ = std::min<Index>(shape_.channels, e_.max_lanes());  // of the channels in a vector
  Gp source_{e_};
  Gp source_at_{e_}, target_at_{e_};  // they count values, so that they serve codes of any size too
  std::optional<Gp> source_codes_;
  Vec code_;
  Index shared_ = 0;  // a tile that shares its columns has this many more of them than of targets
  std::array<Address, 7> saved_;  // for each loop over targets, and over taps
  std::optional<Totals> totals_;  // if the sums are long
};

}  // namespace

void emit(Emitter& e, const PoolBlockShape& shape) {
  if (shape.op.reducer == Reducer::power_sum) throw Declined{"lp pooling has no generator"};
  BlockGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
