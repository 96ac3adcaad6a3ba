#include "jit_kernels/taps.h"

#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

// What follows a tap.
enum class Then : std::int32_t { same_chain, second_chain, later_chain, end };

struct TableEntry {
  std::int64_t jump;  // bytes of x, from the end of this tap to the start of the next
  std::int64_t skip;
  std::int32_t run;
  Then then;
};

}  // namespace

// The totals of the chains so far: in registers if there is room, or else on the stack.
class TapWalk::Chains {
 public:
  Chains(Emitter& e, std::vector<Vec>& sums, const Address& place, bool are_several)
      : e_(e), sums_(sums), parked_(e, place) {
    // A step needs up to 8 registers besides the sums.
    if (are_several && 2 * std::ssize(sums) + 8 <= e.registers()) held_.resize(sums.size());
  }

  // For a loop, where each total needs the same register in every round.
  void reserve() {
    for (Vec& total : held_) total = e_.zero();
  }
  void keep_first() {
    for (Index i = 0; i < std::ssize(sums_); ++i) {
      if (held_.empty()) {
        parked_.set(i, sums_[i]);
      } else if (held_[i].empty()) {
        held_[i] = sums_[i];
      } else {
        e_.assign(held_[i], sums_[i]);
      }
    }
  }
  void add_later() {
    for (Index i = 0; i < std::ssize(sums_); ++i) {
      if (held_.empty()) {
        parked_.set(i, parked_.get(i) + sums_[i]);
      } else {
        e_.update(held_[i], [&](Vec total) { return std::move(total) + sums_[i]; });
      }
    }
  }
  // Leaves the results in the sums.
  void add_last() {
    for (Index i = 0; i < std::ssize(sums_); ++i)
      sums_[i] = std::move(sums_[i]) + (held_.empty() ? parked_.get(i) : std::move(held_[i]));
  }

 private:
  Emitter& e_;
  std::vector<Vec>& sums_;
  Totals parked_;
  std::vector<Vec> held_;
};

TapWalk::TapWalk(Emitter& e, const ProductShape& shape, const Address& totals)
    : e_(e), shape_(shape), taps_(shape.taps), totals_(totals) {
  std::vector<TableEntry> table;
  for (const Tap& tap : taps_) {
    steps_ += tap.run;
    chains_ += tap.ends_chain ? 1 : 0;
    const bool is_last = &tap == &taps_.back();
    const Index jump = is_last ? 0 : (&tap)[1].offset - (tap.offset + tap.run * shape.x_step);
    table.push_back({jump * kFloatBytes, tap.skip, static_cast<std::int32_t>(tap.run),
                     is_last           ? Then::end
                     : !tap.ends_chain ? Then::same_chain
                     : chains_ == 1    ? Then::second_chain
                                       : Then::later_chain});
  }
  if (table.size() > 1) table_ = e.constant_bytes(std::as_bytes(std::span(table)));
}

bool TapWalk::has_short_chains() const {
  return chains_ > 1 && steps_ <= Tuning::kShortChain * chains_;
}

std::pair<Index, Index> TapWalk::emit(std::vector<Vec>& sums, const TileSteps& tile) const {
  if (steps_ * std::ssize(sums) <= Tuning::kMostUnrolledProducts) {
    emit_unrolled(sums, tile);
    return {0, 0};
  }
  tile.advance(taps_[0].offset, 0);
  if (taps_.size() == 1) {
    const Index unroll = ceil_div(Tuning::kProductsPerRound, std::ssize(sums));
    const Index moved = steps_ - emit_run(steps_, unroll, tile);
    return {taps_[0].offset + moved * shape_.x_step, moved};
  }
  emit_from_table(sums, tile);
  return {taps_.back().offset + taps_.back().run * shape_.x_step, steps_};
}

void TapWalk::emit_unrolled(std::vector<Vec>& sums, const TileSteps& tile) const {
  Chains chains(e_, sums, totals_, chains_ > 1);
  Index row = 0;
  Index ended = 0;
  for (const Tap& tap : taps_) {
    for (Index k = 0; k < tap.run; k += tile.together)
      tile.steps(tap.offset + k * shape_.x_step, row + k, std::min(tile.together, tap.run - k));
    row += tap.run + tap.skip;
    if (!tap.ends_chain || ++ended == chains_) continue;
    ended == 1 ? chains.keep_first() : chains.add_later();
    std::ranges::fill(sums, Vec());
  }
  if (chains_ > 1) chains.add_last();
}

void TapWalk::emit_from_table(std::vector<Vec>& sums, const TileSteps& tile) const {
  Chains chains(e_, sums, totals_, chains_ > 1);
  chains.reserve();
  const Gp entry(e_);
  Xbyak::Label next_tap;
  Xbyak::Label next_chain;
  Xbyak::Label done;
  const auto compare_with = [&](Then then) {
    e_.cmp(e_.dword[entry +
                    displacement(Index{offsetof(TableEntry, then)} - Index{sizeof(TableEntry)})],
           static_cast<std::uint32_t>(then));
  };
  e_.lea(entry, e_.ptr[table_]);
  e_.L(next_tap);
  emit_run(entry, ceil_div(Tuning::kProductsPerRound, std::ssize(sums)), tile);
  tile.jump(e_.qword[entry + offsetof(TableEntry, jump)]);
  if (std::ranges::count(taps_, 0, &Tap::skip) != std::ssize(taps_))
    tile.skip(e_.qword[entry + offsetof(TableEntry, skip)]);
  e_.add_bytes(entry, sizeof(TableEntry));
  if (chains_ < std::ssize(taps_)) {
    compare_with(Then::same_chain);
    e_.je(next_tap);
  }
  if (chains_ == 1) return;

  compare_with(Then::end);
  e_.je(done);
  if (chains_ > 2) {
    Xbyak::Label first;
    compare_with(Then::second_chain);
    e_.je(first);
    chains.add_later();
    e_.jmp(next_chain);
    e_.L(first);
  }
  chains.keep_first();
  e_.L(next_chain);
  // Adding to -0 changes nothing, not even the sign of a zero.
  for (const Vec& sum : sums) e_.assign(sum, &sum == sums.data() ? e_.constant(-0.0f) : sums[0]);
  e_.jmp(next_tap);
  e_.L(done);
  chains.add_last();
}

// Returns how many steps the pointers have not been moved over.
Index TapWalk::emit_run(Index run, Index unroll, const TileSteps& tile) const {
  const Index each = tile.together;
  const Index unmoved =
      each * e_.repeat(
                 run / each, ceil_div(unroll, each),
                 [&](Index k) { tile.steps(k * each * shape_.x_step, k * each, each); },
                 [&](Index n) { tile.advance(n * each * shape_.x_step, n * each); });
  if (run % each != 0) tile.steps(unmoved * shape_.x_step, unmoved, run % each);
  return unmoved + run % each;
}

// The run of the table's current entry.
void TapWalk::emit_run(const Gp& entry, Index unroll, const TileSteps& tile) const {
  const auto whole_run = [&](Index run) {
    const Index unmoved = emit_run(run, unroll, tile);
    tile.advance(unmoved * shape_.x_step, unmoved);
  };
  if (std::ranges::count(taps_, taps_[0].run, &Tap::run) == std::ssize(taps_))
    return whole_run(taps_[0].run);

  const Gp left(e_);
  const auto loop = [&](Index steps) {
    Xbyak::Label top;
    Xbyak::Label over;
    const auto count = static_cast<std::uint32_t>(steps);
    e_.sub(left, count);
    e_.jl(over);
    e_.L(top);
    whole_run(steps);
    e_.sub(left, count);
    e_.jge(top);
    e_.L(over);
  };
  e_.mov(left.cvt32(), e_.dword[entry + offsetof(TableEntry, run)]);
  loop(unroll);
  if (std::ranges::all_of(taps_, [&](const Tap& tap) { return tap.run % unroll == 0; })) return;
  e_.add_bytes(left, unroll);
  loop(1);
}

}  // namespace turnpike::detail::jit_kernels
