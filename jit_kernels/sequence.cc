// The whole time loop of a small recurrent layer, unrolled over its units. This emits what
// contract/sequence_schedule.h has decided.
#include "jit_kernels/sequence_block.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = SequenceShape::Args;
using Order = SequenceSchedule::Order;
using Blocks = std::vector<std::unique_ptr<BlockSums>>;

// One stream through one layer: its pointers, and its state on the stack.
class Stream {
 public:
  // `args` is the offset of its Args.
  Stream(Emitter& e, const SequenceShape& shape, const SequenceSchedule& schedule, std::size_t args)
      : e_(e),
        shape_(shape),
        schedule_(schedule),
        args_(args),
        weights_(e),
        x_(e),
        y_(e),
        h_(e),
        next_h_(e),
        c_(reserve_rows(1)),
        parking_(reserve_rows(4)),
        c_registers_(blocks()) {
    e_.lea(h_, e_.ptr[reserve_rows(1)]);
    e_.lea(next_h_, e_.ptr[reserve_rows(1)]);
    e_.mov(weights_, e_.arg(args_ + offsetof(Args, weights)));
    e_.mov(x_, e_.arg(args_ + offsetof(Args, x)));
    e_.mov(y_, e_.arg(args_ + offsetof(Args, y)));
    for_each_state_vector([&](Slot slot, const Address& outside, Index unit, Index count) {
      Vec value = e_.load(outside, count);
      if (slot == Slot::cell && schedule_.holds_c) {
        c_registers_[unit / shape_.lanes] = std::move(value);
      } else {
        e_.store(at(slot == Slot::cell ? c_ : h_, unit), std::move(value), e_.lanes());
      }
    });
  }

  [[nodiscard]] Index blocks() const { return ceil_div(shape_.units, shape_.lanes); }
  [[nodiscard]] Index rows() const { return shape_.inputs + shape_.units; }

  std::unique_ptr<BlockSums> start_block(Index block) {
    return std::make_unique<BlockSums>(e_, shape_, schedule_,
                                       BlockSums::Pointers{weights_, x_, h_, parking_},
                                       block * shape_.lanes);
  }

  void emit_gates(BlockSums& sums, Index block) {
    const Index unit = block * shape_.lanes;
    e_.fit_lanes(shape_.block_lanes(unit));
    SequenceIo io{e_,           sums,
                  at(h_, unit), at(next_h_, unit),
                  at(c_, unit), c_registers_[block],
                  at(y_, unit), count_at(unit)};
    run_stage(shape_.stage, shape_.cell, io);
  }

  void move_on() {
    const Gp stride(e_);
    e_.xchg(h_, next_h_);
    e_.mov(stride, e_.arg(args_ + offsetof(Args, x_stride)));
    e_.lea(x_, e_.ptr[x_ + stride * kFloatBytes]);
    e_.mov(stride, e_.arg(args_ + offsetof(Args, y_stride)));
    e_.lea(y_, e_.ptr[y_ + stride * kFloatBytes]);
  }

  void save_state() {
    for_each_state_vector([&](Slot slot, const Address& outside, Index unit, Index count) {
      const Vec& held = c_registers_[unit / shape_.lanes];
      const bool is_c = slot == Slot::cell;
      e_.store(outside, is_c && !held.empty() ? held : e_.aligned(at(is_c ? c_ : h_, unit)), count);
    });
  }

 private:
  Address reserve_rows(Index count) {
    return e_.reserve(count * blocks() * shape_.lanes * kFloatBytes);
  }

  [[nodiscard]] Index count_at(Index unit) const {
    return std::min<Index>(shape_.lanes, shape_.units - unit);
  }

  void for_each_state_vector(const std::function<void(Slot, const Address&, Index, Index)>& move) {
    const Gp outside(e_);
    for (const Slot slot : {Slot::hidden, Slot::cell}) {
      if (slot == Slot::cell && shape_.stage != Stage::lstm) continue;
      e_.mov(outside, e_.arg(args_ + (slot == Slot::cell ? offsetof(Args, c) : offsetof(Args, h))));
      for (Index unit = 0; unit < shape_.units; unit += shape_.lanes) {
        e_.fit_lanes(shape_.block_lanes(unit));
        move(slot, at(outside, unit), unit, count_at(unit));
      }
    }
  }

  Emitter& e_;
  const SequenceShape& shape_;
  const SequenceSchedule& schedule_;
  std::size_t args_;
  Gp weights_;
  Gp x_;
  Gp y_;
  Gp h_;  // the products broadcast h from memory, which costs no vector unit
  Gp next_h_;
  Address c_;
  Address parking_;
  std::vector<Vec> c_registers_;
};

// One broadcast serves the blocks from `first` on.
void emit_shared_row(const Blocks& blocks, Index first = 0) {
  const Vec factor = blocks[first]->next_factor();
  for (Index b = first; b < std::ssize(blocks); ++b) blocks[b]->emit_row(factor);
}

// Spreads `count` calls of emit_one evenly over the next `slots` arithmetic instructions. If fewer
// follow, the rest is left to the caller.
void spread(Emitter& e, Index count, Index slots, const std::function<void()>& emit_one) {
  e.interleave([=, left = count, credit = Index{0}]() mutable {
    for (credit += count; credit >= slots && left > 0; credit -= slots, --left) emit_one();
  });
}

void step_with_all_sums(Emitter& e, Stream& stream, const SequenceSchedule& schedule, int gates) {
  for (Index first = 0; first < stream.blocks(); first += schedule.blocks_together) {
    const Index count = std::min(schedule.blocks_together, stream.blocks() - first);
    Blocks all;
    for (Index b = 0; b < count; ++b) all.push_back(stream.start_block(first + b));
    while (all[0]->rows_left() > schedule.last_rows) emit_shared_row(all);
    const bool parks_last = count * gates + Tuning::gate_registers(true, true) > e.registers();
    if (parks_last) {
      all.back()->finish();
      all.back()->park();
    }
    for (Index b = 0; b < count; ++b) {
      if (!parks_last || b + 1 < count) all[b]->finish();
      stream.emit_gates(*all[b], first + b);
      all[b].reset();
    }
  }
}

void step_by_block(Emitter& e, Stream& stream, const SequenceSchedule& schedule) {
  auto current = stream.start_block(0);
  for (Index b = 0; b < stream.blocks(); ++b) {
    schedule.order == Order::on_demand ? current->finish_on_demand() : current->finish();
    const bool is_last = b + 1 == stream.blocks();
    std::unique_ptr<BlockSums> next;
    if (!is_last && schedule.woven_over > 0) {
      if (schedule.parks_woven_block) current->park();
      next = stream.start_block(b + 1);
      spread(e, stream.rows(), schedule.woven_over, [&next] { next->emit_row(); });
    }
    stream.emit_gates(*current, b);
    e.interleave(nullptr);
    current = std::move(next);
    if (!is_last && !current) current = stream.start_block(b + 1);
  }
}

void emit_single(Emitter& e, const SequenceShape& shape) {
  const SequenceSchedule schedule = schedule_for(shape, e.facts());
  Stream stream(e, shape, schedule, 0);
  const auto step = [&] {
    schedule.order == Order::all_sums
        ? step_with_all_sums(e, stream, schedule, gate_count(shape.stage))
        : step_by_block(e, stream, schedule);
  };
  e.pin_constants(step);
  const Gp steps(e);
  e.mov(steps, e.arg(offsetof(Args, steps)));
  e.count_down(steps, [&] {
    step();
    stream.move_on();
  });
  stream.save_state();
}

// The products of one stream, woven between the gates of the other, whose sums are `ready`. Either
// may be absent. Returns the new sums, which wait on the stack.
Blocks half_step(Emitter& e, const SequenceShape& shape, Stream* multiplied, Stream* gated,
                 const Blocks& ready) {
  const Index together = paired_blocks(shape, e.facts());
  Blocks sums;
  Index first = 0;  // of the blocks that are under way
  const auto next_row = [&] {
    const Index end = std::min(first + together, multiplied->blocks());
    while (std::ssize(sums) < end) sums.push_back(multiplied->start_block(std::ssize(sums)));
    emit_shared_row(sums, first);
    for (; first < end && sums[first]->rows_left() == 0; ++first) {
      sums[first]->finish();
      sums[first]->park();
    }
  };
  if (gated != nullptr) {
    if (multiplied != nullptr) {
      const Index slots = gated->blocks() * activations_of(shape.stage);
      spread(e, multiplied->rows() * ceil_div(multiplied->blocks(), together),
             slots * kActivationInstructions, next_row);
    }
    for (Index b = 0; b < gated->blocks(); ++b) gated->emit_gates(*ready[b], b);
    e.interleave(nullptr);
  }
  while (multiplied != nullptr && first < multiplied->blocks()) next_row();
  return sums;
}

void emit_pair(Emitter& e, const SequenceShape& shape) {
  SequenceSchedule schedule = schedule_for(shape, e.facts());
  schedule.holds_c = false;
  schedule.parks_candidate_input = true;
  SequenceShape second_shape = shape;
  second_shape.inputs = shape.second_inputs;
  Stream first(e, shape, schedule, 0);
  Stream second(e, second_shape, schedule, sizeof(Args));
  const auto half = [&](Stream* multiplied, Stream* gated, const Blocks& ready) {
    return half_step(e, shape, multiplied, gated, ready);
  };
  // Parked sums lie in the same places at each step, so the loop's end meets its start.
  e.pin_constants([&] { half(&first, &second, half(&second, &first, half(&first, nullptr, {}))); });
  const Blocks firsts = half(&first, nullptr, {});
  const Gp steps(e);
  e.mov(steps, e.arg(offsetof(Args, steps)));
  Xbyak::Label top;
  Xbyak::Label last;
  e.L(top);
  const Blocks seconds = half(&second, &first, firsts);
  first.move_on();
  e.dec(steps);
  e.jz(last);
  half(&first, &second, seconds);
  second.move_on();
  e.jmp(top);
  e.L(last);
  half(nullptr, &second, seconds);
  second.move_on();
  first.save_state();
  second.save_state();
}

}  // namespace

void emit(Emitter& e, const SequenceShape& shape) {
  shape.second_inputs == 0 ? emit_single(e, shape) : emit_pair(e, shape);
}

}  // namespace turnpike::detail::jit_kernels
