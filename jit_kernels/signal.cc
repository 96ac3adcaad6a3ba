// The signal kernel: tiles of sums with time in the lanes, each followed by the program.
#include "jit_kernels/program.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = SignalShape::Args;
using Tile = SignalShape::Tile;

constexpr Index kPlaceBytes = sizeof(std::int32_t);

class SignalGenerator {
 public:
  SignalGenerator(Emitter& e, const SignalShape& shape)
      : e_(e), shape_(shape), frame_(e), places_(e), output_(e), lanes_(e.max_lanes()) {}

  void emit_all() {
    share_out_registers();
    const Gp left(e_);
    e_.mov(frame_, e_.arg(offsetof(Args, memory)));
    e_.mov(places_, e_.arg(offsetof(Args, places)));
    e_.mov(left, e_.arg(offsetof(Args, frames)));
    Xbyak::Label done;
    if (shape_.wide != shape_.narrow) {
      Xbyak::Label again;
      Xbyak::Label rest;
      e_.L(again);
      e_.cmp(left, shape_.wide.vectors * lanes_ - SignalShape::kGranule);
      e_.jle(rest);
      take_frames(shape_.wide, left);
      e_.jg(again);
      e_.jmp(done);
      e_.L(rest);
    }
    Xbyak::Label again;
    e_.L(again);
    take_frames(shape_.narrow, left);
    e_.jg(again);
    e_.L(done);
  }

 private:
  // Where the program's signals and scalars are, for a tile's first output and frame.
  using Starts = std::array<Address, SignalShape::kScalars + 1>;

  // A heavy program is a long chain of latencies, so those of several sums take turns. The sums
  // that leave no room for that wait on the stack.
  void share_out_registers() {
    Starts anywhere;
    anywhere.fill(e_.arg_address(0));
    const Emitter::Usage each = e_.usage_of([&] {
      Vec sum = e_.zero();
      e_.weave(1, [&](int) { finish(std::move(sum), anywhere, 0, 0); });
    });
    const auto is_slow = [](const Step& s) { return s.is_heavy() || s.op == Opcode::divide; };
    if (std::ranges::any_of(shape_.program.steps, is_slow)) {
      strands_ = std::clamp(std::min(e_.registers() / (each.registers + 1),
                                     Emitter::kMasks / std::max(each.masks, 1)),
                            1, Tuning::kMostInterleaved);
    }
    held_sums_ = e_.registers() - strands_ * each.registers;
    strand_registers_ = each.registers + 1;
    const auto sums = [&](const Tile& t) { return ceil_div(shape_.outputs, t.panels) * t.vectors; };
    const Index parked = std::max(sums(shape_.wide), sums(shape_.narrow)) - held_sums_;
    if (parked > 0 && !shape_.taps.empty()) parking_ = e_.reserve(parked * lanes_ * kFloatBytes);
  }

  // All outputs of one tile's frames. Ends with the flags of the frames that are left.
  void take_frames(const Tile& tile, const Gp& left) {
    const Index outputs = shape_.outputs / tile.panels;
    const Index larger = shape_.outputs % tile.panels;
    e_.xor_(output_, output_);
    take_panels(larger, outputs + 1, tile.vectors, larger * (outputs + 1));
    take_panels(tile.panels - larger, outputs, tile.vectors, shape_.outputs);
    e_.add_bytes(frame_, tile.vectors * lanes_ * kFloatBytes);
    e_.sub(left, tile.vectors * lanes_);
  }

  void take_panels(Index count, Index outputs, int vectors, Index end) {
    if (count == 0) return;
    Xbyak::Label again;
    e_.L(again);
    std::vector<Vec> sums(outputs * vectors);
    if (!shape_.taps.empty()) multiply(sums, vectors);
    finish_all(sums, vectors);
    if (count == 1 && end == shape_.outputs) return;
    e_.add(output_, outputs);
    if (count == 1) return;
    e_.cmp(output_, end);
    e_.jb(again);
  }

  void aim_at_weights(const Gp& pointer, Index row) {
    e_.mov(pointer, e_.arg(offsetof(Args, weights)));
    e_.lea(pointer, e_.ptr[at(pointer + output_ * kFloatBytes, row * shape_.outputs)]);
  }

  void aim_at_place(const Gp& pointer, const Address& places, Index place) {
    e_.mov(pointer.cvt32(), e_.dword[places + displacement(place * kPlaceBytes)]);
    e_.lea(pointer, e_.ptr[frame_ + pointer * kFloatBytes]);
  }

  void multiply(std::vector<Vec>& sums, int vectors) {
    const Gp weights(e_);
    const Gp x(e_);
    const Gp tap(e_);
    aim_at_weights(weights, shape_.scalars + 1);
    for (Index i = 0; i < std::ssize(sums); ++i)
      sums[i] = i % vectors != 0 ? e_.own(sums[i - 1])
                                 : e_.broadcast(at(weights, i / vectors - shape_.outputs));
    e_.lea(tap, e_.ptr[places_ + displacement(std::ssize(shape_.pitches) * kPlaceBytes)]);

    const Index round = std::max<Index>(1, Tuning::Signals::kProductsPerRound / std::ssize(sums));
    const auto pass_rows = [&](Index rows) {
      e_.add_bytes(weights, rows * shape_.outputs * kFloatBytes);
    };
    const auto pass_taps = [&](Index count) { e_.add_bytes(tap, count * kPlaceBytes); };
    for (const SignalShape::Taps& taps : shape_.taps) {
      const auto channel = [&](Index c) {
        multiply_once(sums, vectors, at(x, c * taps.pitch), at(weights, c * shape_.outputs));
      };
      const auto pass_channels = [&](Index count) {
        e_.add_bytes(x, count * taps.pitch * kFloatBytes);
        pass_rows(count);
      };
      const auto one_tap = [&](Index i) {
        aim_at_place(x, tap, i);
        pass_rows(e_.repeat(taps.channels, round, channel, pass_channels));
      };
      pass_taps(
          e_.repeat(taps.count, std::max<Index>(1, round / taps.channels), one_tap, pass_taps));
    }
  }

  // One step of the depth. The vectors or the weights are held, whichever are fewer.
  void multiply_once(std::vector<Vec>& sums, int vectors, const Address& x,
                     const Address& weights) {
    const Index outputs = std::ssize(sums) / vectors;
    if (vectors == 1) {
      const Vec frames = e_.load(x, lanes_);
      for (Index o = 0; o < outputs; ++o)
        sums[o] = e_.mul_add_scalar(frames, at(weights, o), std::move(sums[o]));
      return;
    }
    const bool holds_x = vectors <= outputs;
    const auto fetch = [&](bool is_x, Index i) {
      return is_x ? e_.load(at(x, i * lanes_), lanes_) : e_.broadcast(at(weights, i));
    };
    std::vector<Vec> held;
    for (Index i = 0; i < std::min<Index>(vectors, outputs); ++i) held.push_back(fetch(holds_x, i));
    for (Index j = 0; j < std::max<Index>(vectors, outputs); ++j) {
      Vec passing = fetch(!holds_x, j);
      for (Index i = 0; i < std::ssize(held); ++i) {
        Vec& sum = sums[holds_x ? j * vectors + i : i * vectors + j];
        sum = e_.mul_add(i + 1 < std::ssize(held) ? passing : std::exchange(passing, {}), held[i],
                         std::move(sum));
      }
    }
  }

  void finish_all(std::vector<Vec>& sums, int vectors) {
    const Index count = std::ssize(sums);
    for (Index i = held_sums_; i < count && !shape_.taps.empty(); ++i) {
      const Address place = at(parking_, (i - held_sums_) * lanes_);
      e_.store(place, std::move(sums[i]), lanes_);
      sums[i] = e_.aligned(place);
    }
    Starts starts;
    std::array<std::optional<Gp>, SignalShape::kScalars + 1> pointers;
    for (std::size_t i = 0; i < shape_.pitches.size(); ++i) {
      const Gp& pointer = pointers[i].emplace(e_);
      aim_at_place(pointer, places_, static_cast<Index>(i));
      starts[i] = pointer;
      if (shape_.pitches[i] == 0) continue;
      const Gp bytes(e_);
      e_.imul(bytes, output_, static_cast<int>(displacement(shape_.pitches[i] * kFloatBytes)));
      e_.add(pointer, bytes);
    }
    if (shape_.scalars != 0) {
      aim_at_weights(pointers.back().emplace(e_), 0);
      starts.back() = *pointers.back();
    }
    for (Index first = 0; first < count; first += strands_) {
      // Constants take the registers that the finished sums have left.
      if (count - first > 1)
        e_.pin_more_constants(e_.free_registers() - strands_ * strand_registers_);
      e_.weave(static_cast<int>(std::min<Index>(strands_, count - first)), [&](int strand) {
        const Index i = first + strand;
        finish(std::move(sums[i]), starts, i / vectors, i % vectors * lanes_);
      });
    }
    e_.unpin_constants();
  }

  void finish(Vec sum, const Starts& starts, Index output, Index frame) {
    const auto is_sum = [](const Step& step) {
      return step.op == Opcode::load && step.operand == SignalShape::kSums;
    };
    auto loads_left = std::ranges::count_if(shape_.program.steps, is_sum);
    const auto address = [&](const Step& step) {
      return at(starts[step.operand], output * shape_.pitches[step.operand] + frame);
    };
    const auto read = [&](const Step& step) {
      if (is_sum(step)) return e_.in_register(--loads_left > 0 ? sum : std::exchange(sum, {}));
      if (step.op == Opcode::load) return e_.load(address(step), lanes_);
      return e_.broadcast(at(starts.back(), step.part * shape_.outputs + output));
    };
    const auto write = [&](const Step& step, Vec value) {
      e_.store(address(step), std::move(value), lanes_);
    };
    const ProgramIo io = {lanes_, read, write};
    emit_program(e_, shape_.program, {&io, 1});
  }

  Emitter& e_;
  const SignalShape& shape_;
  Gp frame_;  // the memory, moved on by the frames that are done
  Gp places_;
  Gp output_;  // the first of the panel
  int lanes_;
  int strands_ = 1;           // sums whose programs take turns
  int strand_registers_ = 0;  // with the one of its sum
  int held_sums_ = 0;
  Address parking_;
};

}  // namespace

Generated generate_signal(const AnyShape& shape, Isa isa) {
  return build(SignalShape::kName, isa,
               [&](Emitter& e) { SignalGenerator(e, std::get<SignalShape>(shape)).emit_all(); });
}

}  // namespace turnpike::detail::jit_kernels
