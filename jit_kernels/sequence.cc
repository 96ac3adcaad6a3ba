// The whole time loop of a small recurrent layer, unrolled over its units. This emits what
// contract/sequence_schedule.h has decided.
#include "contract/sequence_schedule.h"
#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {
namespace {

using Args = SequenceShape::Args;
using Order = SequenceSchedule::Order;

// Emits the sums of one block of units, a row of weights at a time.
class BlockSums {
 public:
  struct Pointers {
    const Gp& weights;
    const Gp& x;
    const Gp& h;
    const Address& parking;  // 4 floats for each unit
  };

  BlockSums(Emitter& e, const SequenceShape& shape, const SequenceSchedule& schedule,
            const Pointers& pointers, Index first_unit)
      : e_(e),
        shape_(shape),
        pointers_(pointers),
        first_unit_(first_unit),
        gates_(gate_count(shape.stage)),
        lanes_(shape.block_lanes(first_unit)),
        fold_(gates_ == 4 && first_unit > 0 ? shape.lanes / lanes_ : 1),
        split_(schedule.chains),
        parks_candidate_input_(schedule.parks_candidate_input),
        chains_(static_cast<std::size_t>(split_) * gates_) {
    e_.fit_lanes(Index{lanes_} * fold_);
    for (int g = 0; g < gates_; g += fold_) {
      chains_[g] = e_.own(shape.inputs != 0 ? weight(SequenceShape::kInputBiasRow, g)
                                            : e_.aligned(given_sum(g)));
      for (int i = 1; shape.inputs == 0 && i < fold_; ++i)
        chains_[g] = e_.insert_lanes(std::move(chains_[g]), given_sum(g + i), i * lanes_, lanes_);
    }
  }

  [[nodiscard]] Index rows_left() const { return shape_.inputs + shape_.units - row_; }

  // The input or the unit of h that the next row is multiplied by.
  Vec next_factor() {
    e_.fit_lanes(Index{lanes_} * fold_);
    const Index k = row_ - shape_.inputs;
    return e_.broadcast(k < 0 ? at(pointers_.x, row_) : at(pointers_.h, k));
  }

  void emit_row() { emit_row(next_factor()); }
  void emit_row(const Vec& factor) {
    e_.fit_lanes(Index{lanes_} * fold_);
    const Index k = row_ - shape_.inputs;
    if (k == 0) set_candidate_input_apart();
    for (int g = 0; g < gates_; g += fold_) {
      add_product(chains_[(k < 0 ? 0 : k % split_) * gates_ + g], factor,
                  SequenceShape::kInputRow + row_, g);
    }
    ++row_;
  }

  // For a layer of one block: leaves each gate's recurrent product until the recipe asks for its
  // sum, so that the first gates are under way while the later ones are multiplied.
  void finish_on_demand() {
    while (row_ < shape_.inputs) emit_row();
    set_candidate_input_apart();
    for (Index k = 0; k < shape_.units; ++k) held_h_.push_back(e_.broadcast(at(pointers_.h, k)));
  }

  void finish() {
    while (rows_left() > 0) emit_row();
    e_.fit_lanes(Index{lanes_} * fold_);
    for (int i = gates_; i < split_ * gates_; ++i) {
      if (!chains_[i].empty())
        chains_[i % gates_] = std::move(chains_[i % gates_]) + std::move(chains_[i]);
    }
    for (int half = fold_ / 2; half >= 1; half /= 2) {
      for (int g = 0; g < gates_; g += 2 * half)
        chains_[g + half] = e_.upper_lanes(chains_[g], half * lanes_);
    }
    e_.fit_lanes(lanes_);
  }

  // Moves the finished sums to memory, which leaves their registers to other blocks.
  void park() {
    for (int g = 0; g < gates_; ++g) chains_[g] = parked(std::move(chains_[g]), g);
  }

  Vec weight(Index row, int gate) {
    return e_.aligned(
        at(pointers_.weights, shape_.block_offset(first_unit_) + (row * gates_ + gate) * lanes_));
  }
  // A recipe reads each of these once, which frees its register.
  Vec take_sum(int gate) {
    if (held_h_.empty()) return std::move(chains_[gate]);
    std::vector<Vec> chains(split_);
    chains[0] = std::move(chains_[gate]);
    for (Index k = 0; k < shape_.units; ++k)
      add_product(chains[k % split_], held_h_[k], SequenceShape::kInputRow + shape_.inputs + k,
                  gate);
    for (int i = 1; i < split_; ++i) chains[0] = std::move(chains[0]) + std::move(chains[i]);
    return std::move(chains[0]);
  }
  Vec take_candidate_input() { return std::move(candidate_input_); }

 private:
  [[nodiscard]] Address given_sum(Index gate) const {
    return at(pointers_.x, first_unit_ * gates_ + gate * shape_.lanes);
  }

  void add_product(Vec& chain, const Vec& value, Index row, int gate) {
    chain = chain.empty() ? value * weight(row, gate)
                          : mul_add(value, weight(row, gate), std::move(chain));
  }

  Vec parked(Vec value, int slot) {
    const Address place = at(pointers_.parking, first_unit_ * 4 + Index{slot} * lanes_);
    e_.store(place, std::move(value), lanes_);
    return e_.aligned(place);
  }

  void set_candidate_input_apart() {
    if (shape_.stage != Stage::gru) return;
    candidate_input_ = std::move(chains_[2]);
    if (parks_candidate_input_) candidate_input_ = parked(std::move(candidate_input_), gates_);
    chains_[2] = e_.own(weight(SequenceShape::kRecurrentBiasRow, 2));
  }

  Emitter& e_;
  const SequenceShape& shape_;
  Pointers pointers_;
  Index first_unit_;
  int gates_;
  int lanes_;
  int fold_;  // how many gates of a narrow last block share a vector until their sums are complete
  int split_;
  bool parks_candidate_input_;
  Index row_ = 0;
  std::vector<Vec> chains_;
  Vec candidate_input_;
  std::vector<Vec> held_h_;
};

// The operands of one block's gates.
struct SequenceIo {
  Emitter& e;
  BlockSums& sums;
  Address previous_h;
  Address h;
  Address c;
  const Vec& c_register;  // empty if c is on the stack
  Address y;
  Index count;

  Vec sum(int gate) { return sums.take_sum(gate); }
  Vec product(int gate) { return sums.take_sum(gate); }
  Vec input(int /*gate*/) { return sums.take_candidate_input(); }
  Vec peephole(int j) { return sums.weight(SequenceShape::kPeepholeRow, j); }
  Vec load(Slot slot) {
    if (slot != Slot::cell) return e.aligned(previous_h);
    return c_register.empty() ? e.aligned(c) : c_register;
  }
  void store(Slot slot, Vec v) {
    if (slot == Slot::output) return e.store(y, std::move(v), count);
    if (slot == Slot::cell && !c_register.empty()) return e.assign(c_register, v);
    e.store(slot == Slot::cell ? c : h, std::move(v), e.lanes());
  }
};

class SequenceGenerator {
 public:
  SequenceGenerator(Emitter& e, const SequenceShape& shape)
      : e_(e),
        shape_(shape),
        schedule_(schedule_for(shape, e.facts())),
        weights_(e),
        x_(e),
        y_(e),
        h_(e),
        next_h_(e),
        c_(e.reserve(SequenceShape::kMaxUnits * kFloatBytes)),
        parking_(e.reserve(4 * SequenceShape::kMaxUnits * kFloatBytes)),
        c_registers_(ceil_div(shape.units, shape.lanes)) {}

  void emit_all() {
    e_.lea(h_, e_.ptr[e_.reserve(SequenceShape::kMaxUnits * kFloatBytes)]);
    e_.lea(next_h_, e_.ptr[e_.reserve(SequenceShape::kMaxUnits * kFloatBytes)]);
    e_.mov(weights_, e_.arg(offsetof(Args, weights)));
    e_.mov(x_, e_.arg(offsetof(Args, x)));
    e_.mov(y_, e_.arg(offsetof(Args, y)));
    for_each_state_vector([&](Slot slot, const Address& outside, Index unit, Index count) {
      Vec value = e_.load(outside, count);
      if (slot == Slot::cell && schedule_.holds_c) {
        c_registers_[unit / shape_.lanes] = std::move(value);
      } else {
        e_.store(at(slot == Slot::cell ? c_ : h_, unit), std::move(value), e_.lanes());
      }
    });
    if (schedule_.holds_constants) e_.pin_constants([&] { step(); });

    const Gp steps(e_);
    const Gp scratch(e_);
    e_.mov(steps, e_.arg(offsetof(Args, steps)));
    e_.count_down(steps, [&] {
      step();
      e_.xchg(h_, next_h_);
      e_.mov(scratch, e_.arg(offsetof(Args, x_stride)));
      e_.lea(x_, e_.ptr[x_ + scratch * kFloatBytes]);
      e_.mov(scratch, e_.arg(offsetof(Args, y_stride)));
      e_.lea(y_, e_.ptr[y_ + scratch * kFloatBytes]);
    });

    for_each_state_vector([&](Slot slot, const Address& outside, Index unit, Index count) {
      const Vec& held = c_registers_[unit / shape_.lanes];
      const bool is_c = slot == Slot::cell;
      e_.store(outside, is_c && !held.empty() ? held : e_.aligned(at(is_c ? c_ : h_, unit)), count);
    });
  }

 private:
  [[nodiscard]] Index count_at(Index unit) const {
    return std::min<Index>(shape_.lanes, shape_.units - unit);
  }

  void for_each_state_vector(const std::function<void(Slot, const Address&, Index, Index)>& move) {
    const Gp outside(e_);
    for (const Slot slot : {Slot::hidden, Slot::cell}) {
      if (slot == Slot::cell && shape_.stage != Stage::lstm) continue;
      e_.mov(outside, e_.arg(slot == Slot::cell ? offsetof(Args, c) : offsetof(Args, h)));
      for (Index unit = 0; unit < shape_.units; unit += shape_.lanes) {
        e_.fit_lanes(shape_.block_lanes(unit));
        move(slot, at(outside, unit), unit, count_at(unit));
      }
    }
  }

  void step() { schedule_.order == Order::all_sums ? step_with_all_sums() : step_by_block(); }

  void step_with_all_sums() {
    std::vector<std::unique_ptr<BlockSums>> all;
    for (Index unit = 0; unit < shape_.units; unit += shape_.lanes)
      all.push_back(start_block(unit));
    while (all[0]->rows_left() > schedule_.last_rows) {
      const Vec factor = all[0]->next_factor();
      for (const auto& block : all) block->emit_row(factor);
    }
    if (schedule_.parks_last_block) {
      all.back()->finish();
      all.back()->park();
    }
    for (Index b = 0; b < std::ssize(all); ++b) {
      if (!schedule_.parks_last_block || b + 1 < std::ssize(all)) all[b]->finish();
      emit_gates(*all[b], b * shape_.lanes);
      all[b].reset();
    }
  }

  void step_by_block() {
    auto current = start_block(0);
    for (Index unit = 0; unit < shape_.units; unit += shape_.lanes) {
      schedule_.order == Order::on_demand ? current->finish_on_demand() : current->finish();
      const bool is_last = unit + shape_.lanes >= shape_.units;
      std::unique_ptr<BlockSums> next;
      if (!is_last && schedule_.woven_over > 0) {
        if (schedule_.parks_woven_block) current->park();
        next = start_block(unit + shape_.lanes);
        weave(*next);
      }
      emit_gates(*current, unit);
      e_.interleave(nullptr);
      current = std::move(next);
      if (!is_last && !current) current = start_block(unit + shape_.lanes);
    }
  }

  std::unique_ptr<BlockSums> start_block(Index unit) {
    return std::make_unique<BlockSums>(e_, shape_, schedule_,
                                       BlockSums::Pointers{weights_, x_, h_, parking_}, unit);
  }

  void emit_gates(BlockSums& sums, Index unit) {
    e_.fit_lanes(shape_.block_lanes(unit));
    SequenceIo io{e_,           sums,
                  at(h_, unit), at(next_h_, unit),
                  at(c_, unit), c_registers_[unit / shape_.lanes],
                  at(y_, unit), count_at(unit)};
    run_stage(shape_.stage, shape_.cell, io);
  }

  // Spreads the block's rows evenly over the gates' instructions.
  void weave(BlockSums& block) {
    const Index slots = schedule_.woven_over;
    e_.interleave([&block, slots, rows = block.rows_left(), credit = Index{0}]() mutable {
      for (credit += rows; credit >= slots && block.rows_left() > 0; credit -= slots)
        block.emit_row();
    });
  }

  Emitter& e_;
  const SequenceShape& shape_;
  SequenceSchedule schedule_;
  Gp weights_;
  Gp x_;
  Gp y_;
  Gp h_;  // the products broadcast h from memory, which costs no vector unit
  Gp next_h_;
  Address c_;
  Address parking_;
  std::vector<Vec> c_registers_;
};

}  // namespace

void emit(Emitter& e, const SequenceShape& shape) { SequenceGenerator(e, shape).emit_all(); }

}  // namespace turnpike::detail::jit_kernels
