// One block of units of a small recurrent layer: its sums, and the operands of its gates.
#pragma once

#include "contract/sequence_schedule.h"
#include "jit_kernels/generators.h"
#include "jit_kernels/recipes.h"

namespace turnpike::detail::jit_kernels {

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
    is_parked_ = true;
  }

  Vec weight(Index row, int gate) {
    return e_.aligned(
        at(pointers_.weights, shape_.block_offset(first_unit_) + (row * gates_ + gate) * lanes_));
  }
  // A recipe reads each of these once, which frees its register. What is parked stays there.
  Vec take_sum(int gate) {
    if (is_parked_) return chains_[gate];
    if (held_h_.empty()) return std::move(chains_[gate]);
    std::vector<Vec> chains(split_);
    chains[0] = std::move(chains_[gate]);
    for (Index k = 0; k < shape_.units; ++k)
      add_product(chains[k % split_], held_h_[k], SequenceShape::kInputRow + shape_.inputs + k,
                  gate);
    for (int i = 1; i < split_; ++i) chains[0] = std::move(chains[0]) + std::move(chains[i]);
    return std::move(chains[0]);
  }
  Vec take_candidate_input() {
    return parks_candidate_input_ ? candidate_input_ : std::move(candidate_input_);
  }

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
  bool is_parked_ = false;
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

}  // namespace turnpike::detail::jit_kernels
