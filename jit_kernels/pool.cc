// One row of pooling targets with the channels innermost. Targets are unrolled in groups along the
// width, with their border taps and divisors settled here; the source rows are a run-time loop.
#include <bit>
#include <limits>

#include "jit_kernels/totals.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = PoolRowShape::Args;
constexpr std::size_t kDepth = offsetof(Args, depth);
constexpr std::size_t kHeight = offsetof(Args, height);

// A kernel with more unrolled taps than this would not fit the code buffer.
constexpr Index kMostTaps = 4096;

class PoolGenerator {
 public:
  PoolGenerator(Emitter& e, const PoolRowShape& shape)
      : e_(e),
        shape_(shape),
        w_(shape.width),
        reducer_(shape.op.reducer),
        source_(e),
        source_at_(e),
        target_at_(e),
        uses_codes_(shape.op.writes_codes() || reducer_ == Reducer::route),
        averaging_(shape.source_rows, w_.most_taps()) {
    if ((reducer_ == Reducer::sum || reducer_ == Reducer::spread) &&
        shape.source_rows > kLongestPoolChain / taps_per_row())
      totals_.emplace(e, Totals::reserve(e, e.registers()));
  }

  void emit_all() {
    e_.mov(source_, e_.arg(offsetof(Args, source)));
    e_.xor_(source_at_, source_at_);
    e_.xor_(target_at_, target_at_);
    if (reducer_ == Reducer::route || reducer_ == Reducer::merge_argmax)
      e_.mov(source_codes_.emplace(e_), e_.arg(offsetof(Args, source_codes)));
    if (uses_codes_) code_ = e_.broadcast(e_.arg_address(offsetof(Args, code)));
    if (reducer_ == Reducer::sum) {
      Vec divisor = e_.broadcast(e_.arg_address(offsetof(Args, divisor)));
      row_factor_ = e_.reserve(kFloatBytes);
      e_.fit_lanes(1);
      e_.store(row_factor_, averaging_.divides ? divisor : divide(e_.constant(1), divisor), 1);
      e_.fit_lanes(e_.max_lanes());
    }

    // The interior is a loop over rounds of whole periods; what is left joins the far border.
    Index round = w_.period();
    while (round + w_.period() <= w_.interior.size() &&
           fits({w_.interior.begin, w_.interior.begin + round + w_.period()}))
      round += w_.period();
    const Index rounds = w_.interior.size() / round;
    if (rounds < 2) return unrolled({0, w_.targets()});
    unrolled({0, w_.interior.begin});
    const Gp left(e_);
    e_.mov(left, rounds);
    e_.count_down(left, [&] {
      unrolled({w_.interior.begin, w_.interior.begin + round});
      move_on(round / w_.period());
    });
    periods_moved_ = rounds * round / w_.period();
    unrolled({w_.interior.begin + rounds * round, w_.targets()});
  }

 private:
  struct Tap {
    Index target;
    Index code;
  };
  // For each source column, in order, the targets that use it.
  using Columns = std::map<Index, std::vector<Tap>>;

  [[nodiscard]] Columns columns_of(Span targets) const {
    Columns columns;
    for (Index target = targets.begin; target < targets.end; ++target) {
      const Taps taps = w_.taps(target);
      if (taps.count > kMostTaps)
        throw Declined{"a window is more than " + std::to_string(kMostTaps) + " taps wide"};
      for (Index t = 0; t < taps.count; ++t) {
        columns[taps.first + t * w_.source_step].push_back(
            {target,
             w_.code(taps) + t * w_.code_per_tap() - periods_moved_ * w_.code_per_period()});
      }
    }
    return columns;
  }

  // Overlapping windows share work if the rows are first reduced column by column, in registers.
  [[nodiscard]] bool shares_columns() const {
    return !uses_codes_ && w_.extent() > w_.stride && w_.kernel + 1 <= e_.registers() - 4;
  }

  // How many values of each source row go into one register.
  [[nodiscard]] Index taps_per_row() const { return shares_columns() ? 1 : w_.most_taps(); }

  [[nodiscard]] bool fits(Span targets) const {
    if (shares_columns())
      return std::ssize(columns_of(targets)) <= held_columns(e_.registers()) &&
             targets.size() <= 24;
    // With many channels, neighbouring targets lie far apart, and a few streams prefetch best.
    if (shape_.channels >= 8 * kMaxLanes && w_.kernel > 1 && targets.size() > 2) return false;
    // 8 chains are enough; a code doubles the registers, and its comparisons need 7 more.
    return targets.size() <= (shape_.op.writes_codes() ? std::min(8, (e_.registers() - 9) / 2) : 8);
  }

  void move_on(Index periods) {
    e_.add_bytes(source_at_, periods * w_.advance() * shape_.source_pitch);
    e_.add_bytes(target_at_, periods * w_.period() * shape_.target_pitch);
    if (uses_codes_ && w_.code_per_period() != 0)
      e_.assign(code_, add_int(code_, code_constant(periods * w_.code_per_period())));
  }

  void unrolled(Span targets) {
    for (Index begin = targets.begin, end = begin; begin < targets.end; begin = end) {
      for (++end; end < targets.end && fits({begin, end + 1});) ++end;
      const auto advance = [&](Index floats) {
        e_.add_bytes(source_at_, floats);
        e_.add_bytes(target_at_, floats);
      };
      advance(-for_each_vector(
          e_, shape_.channels, 1,
          [&](Index channel, Index count) {
            group({begin, end}, channel, count);
          },
          advance));
    }
  }

  Vec code_constant(Index code) { return e_.constant_int(static_cast<std::int32_t>(code)); }
  Vec identity() {
    return reducer_ == Reducer::max || shape_.op.writes_codes() ? e_.own(e_.constant(-kInfinity))
                                                                : e_.zero();
  }
  Vec combine(Vec a, Vec b) {
    return reducer_ == Reducer::max ? maximum(std::move(a), std::move(b))
                                    : std::move(a) + std::move(b);
  }
  Vec add_column(Vec total, const Vec& column, Index position) {
    if (reducer_ != Reducer::spread)
      return total.empty() ? column : combine(std::move(total), column);
    Vec weight = e_.constant(w_.weight(position));
    return total.empty() ? column * weight : mul_add(column, std::move(weight), std::move(total));
  }

  // The loop over one outer axis. It moves `row`, `code` and `weight` on from where they start.
  void tap_loop(std::size_t axis, const Gp& row, const Vec& code,
                const std::function<void(const Vec& weight)>& body,
                const std::function<void()>& end_chains = {}) {
    const Gp count(e_);
    std::optional<Gp> weights;
    e_.mov(count, e_.arg(axis + offsetof(TapLoop, count)));
    if (reducer_ == Reducer::spread)
      e_.mov(weights.emplace(e_), e_.arg(axis + offsetof(TapLoop, weights)));
    e_.count_down(count, [&] {
      body(weights ? e_.broadcast(*weights) : Vec());
      if (end_chains) {
        const auto rows =
            static_cast<std::size_t>(std::max<Index>(1, kLongestPoolChain / taps_per_row()));
        now_and_then(e_, count, static_cast<Index>(std::bit_floor(rows)), end_chains);
      }
      e_.add(row, e_.arg(axis + offsetof(TapLoop, stride)));
      if (uses_codes_)
        e_.assign(code,
                  add_int(code, e_.broadcast(e_.arg_address(axis + offsetof(TapLoop, code_step)))));
      for (int byte = 0; weights && byte < kFloatBytes; ++byte)
        e_.add(*weights, e_.arg(axis + offsetof(TapLoop, weight_step)));
    });
  }

  // Calls body(row, code, weight) inside the loops over depth and height. end_chains, if there is
  // one, runs before a sum gets too long, and after the last row.
  void for_each_source_row(const std::function<void()>& end_chains,
                           const std::function<void(const Gp&, const Vec&, const Vec&)>& body) {
    const auto over_height = [&](const Gp& start, const Vec& start_code, const Vec& layer_weight) {
      const Gp row(e_);
      const Vec code = uses_codes_ ? e_.own(start_code) : Vec();
      e_.mov(row, start);
      tap_loop(
          kHeight, row, code,
          [&](const Vec& weight) {
            body(row, code, layer_weight.empty() ? weight : weight * layer_weight);
          },
          end_chains);
    };
    if (!shape_.has_depth) return over_height(source_at_, code_, {});
    const Gp layer(e_);
    const Vec code = uses_codes_ ? e_.own(code_) : Vec();
    e_.mov(layer, source_at_);
    tap_loop(kDepth, layer, code, [&](const Vec& weight) { over_height(layer, code, weight); });
  }

  void group(Span targets, Index channel, Index count) {
    const Columns columns = columns_of(targets);
    std::map<Index, Vec> values;  // by column if columns are shared, or else by target
    std::map<Index, Vec> codes;
    if (shares_columns()) {
      for (const auto& column : columns) values[column.first] = identity();
    } else {
      for (Index target = targets.begin; target < targets.end; ++target)
        values[target] = identity();
    }
    for (const auto& [position, taps] : columns) {
      for (const Tap& tap : taps) {
        if (!shape_.op.writes_codes() || codes.contains(tap.target)) continue;
        // In a window of -inf nothing ever wins, so the first tap's code is there from the start.
        codes[tap.target] = reducer_ == Reducer::argmax
                                ? add_int(code_, code_constant(tap.code))
                                : e_.own(code_constant(std::numeric_limits<std::int32_t>::max()));
      }
    }

    // The keys of `values` need not be adjacent, so each gets a place among the totals.
    std::map<Index, Index> places;
    std::map<Index, Index> chain_lengths;
    std::function<void()> end_chains;
    if (totals_) {
      for (const auto& [key, value] : values)
        totals_->set(places.emplace(key, std::ssize(places)).first->second, value);
      end_chains = [&] {
        for (auto& [key, value] : values) totals_->take(places[key], value);
      };
    }

    for_each_source_row(end_chains, [&](const Gp& row, const Vec& row_code, const Vec& weight) {
      for (const auto& [position, taps] : columns) {
        const Index offset =
            (position - periods_moved_ * w_.advance()) * shape_.source_pitch + channel;
        Vec x = e_.load(at(source_ + row * kFloatBytes, offset), count);
        if (shares_columns()) {
          e_.update(values[position], [&](Vec v) {
            return weight.empty() ? combine(std::move(v), x) : mul_add(x, weight, std::move(v));
          });
          continue;
        }
        if (!weight.empty()) x = std::move(x) * weight;
        const int bytes = reducer_ == Reducer::route ? static_cast<int>(shape_.op.index_bytes) : 4;
        const Vec x_code =
            source_codes_
                ? e_.load_ints(*source_codes_ + row * bytes + displacement(offset * bytes), bytes,
                               count)
                : Vec();
        for (const Tap& tap : taps) {
          take(position, x, x_code,
               uses_codes_ ? add_int(row_code, code_constant(tap.code)) : Vec(), values[tap.target],
               codes[tap.target]);
          if (totals_ && ++chain_lengths[tap.target] % kLongestPoolChain == 0)
            totals_->take(places[tap.target], values[tap.target]);
        }
      }
    });
    for (const auto& [key, place] : places) values[key] = totals_->get(place);

    const Gp target(e_);
    e_.mov(target, e_.arg(offsetof(Args, target)));
    const Vec rows = reducer_ == Reducer::sum ? e_.broadcast(row_factor_) : Vec();
    const auto offset_of = [&](Index t) {
      return (t - periods_moved_ * w_.period()) * shape_.target_pitch + channel;
    };
    for (Index t = targets.begin; t < targets.end; ++t) {
      Vec value = shares_columns() ? from_columns(values, w_.taps(t)) : std::move(values[t]);
      if (!rows.empty())
        value = averaging_(std::move(value), rows, e_.constant(averaging_.factor(w_.divisor(t))));
      e_.store(at(target + target_at_ * kFloatBytes, offset_of(t)), std::move(value), count);
    }
    if (!shape_.op.writes_codes()) return;
    const int bytes = static_cast<int>(shape_.op.index_bytes);
    e_.mov(target, e_.arg(offsetof(Args, target_codes)));
    for (Index t = targets.begin; t < targets.end; ++t) {
      e_.store_ints(target + target_at_ * bytes + displacement(offset_of(t) * bytes),
                    std::move(codes[t]), bytes, count);
    }
  }

  void take(Index position, const Vec& x, const Vec& x_code, Vec tap_code, Vec& value, Vec& code) {
    if (!uses_codes_)
      return e_.update(value, [&](Vec v) { return add_column(std::move(v), x, position); });
    if (reducer_ == Reducer::route) {
      const Vec share =
          select(compare(Compare::equal_int, std::move(tap_code), x_code), x, e_.constant(0));
      return e_.update(value, [&](Vec v) { return std::move(v) + share; });
    }
    if (reducer_ == Reducer::merge_argmax) tap_code = add_int(std::move(tap_code), x_code);
    const Vec wins =
        reducer_ == Reducer::argmax ? is_above(x, value) : is_preferred(x, tap_code, value, code);
    e_.update(value, [&](Vec v) { return select(wins, x, std::move(v)); });
    e_.update(code, [&](Vec v) { return select(wins, tap_code, std::move(v)); });
  }

  Vec from_columns(const std::map<Index, Vec>& columns, const Taps& taps) {
    Vec total;
    for (Index t = 0; t < taps.count; ++t) {
      const Index position = taps.first + t * w_.source_step;
      total = add_column(std::move(total), columns.at(position), position);
    }
    return total.empty() ? e_.zero() : total;
  }

  Emitter& e_;
  const PoolRowShape& shape_;
  const Window& w_;
  Reducer reducer_;
  Gp source_;
  Gp source_at_;  // these two count values, so that they serve codes of any size too
  Gp target_at_;
  std::optional<Gp> source_codes_;
  bool uses_codes_;
  Averaging averaging_;
  Address row_factor_;            // an average's, for depth and height together
  std::optional<Totals> totals_;  // if the sums are long
  Vec code_;
  Index periods_moved_ = 0;  // by the interior's loop
};

}  // namespace

void emit(Emitter& e, const PoolRowShape& shape) {
  if (shape.op.reducer == Reducer::power_sum) throw Declined{"lp pooling has no generator"};
  if (!shape.whole_rows)
    throw Declined{"the row is too long to pool one axis at a time in one piece"};
  PoolGenerator(e, shape).emit_all();
}

}  // namespace turnpike::detail::jit_kernels
