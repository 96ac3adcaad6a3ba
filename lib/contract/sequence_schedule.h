// Decides how the JIT lays out one step of a sequence kernel. jit_kernels/sequence.cc emits it.
//
// A block's gates are a chain of about 100 cycles of latency with little work in it. The products
// of the next block need only the old h, so a schedule tries to put them in the shadow of that
// chain, as far as the registers allow.
#pragma once

#include "contract/isa.h"
#include "contract/recurrent.h"
#include "contract/tuning.h"

namespace turnpike::detail {

struct SequenceSchedule {
  enum class Order {
    // There is a single block, and all of h is in registers. Each gate's product is left until the
    // recipe asks for its sum, so the first gates are under way while the later are multiplied.
    on_demand,
    // The sums of several blocks are in registers at once, so one broadcast serves them all.
    all_sums,
    // One block after another.
    by_block,
  };

  Order order = Order::by_block;
  int chains = 1;  // of each sum, as SequenceShape describes

  // Whether c stays in registers from step to step. Constants take those that are left over.
  bool holds_c = false;
  // To park a value is to move it to the stack until the gates need it, which frees its register.
  bool parks_candidate_input = false;  // a GRU's

  // all_sums: the most blocks at once.
  Index blocks_together = 1;
  // This many last rows are done block by block, so that a block's share fills the wait
  // for the gates of the block before.
  Index last_rows = 0;

  // by_block: the next block's rows are spread evenly over this many instructions of the gates, or
  // follow the gates if it is 0.
  Index woven_over = 0;
  bool parks_woven_block = false;
};

// The arithmetic instructions of a gate's activation, over all of which a pair spreads its
// products.
inline constexpr Index kActivationInstructions = 12;

constexpr int activations_of(Stage stage) { return stage == Stage::lstm ? 5 : gate_count(stage); }

inline SequenceSchedule schedule_for(const SequenceShape& shape, const IsaFacts& isa) {
  using Order = SequenceSchedule::Order;
  const int gates = gate_count(shape.stage);
  const Index blocks = ceil_div(shape.units, shape.lanes);
  const bool is_roomy = isa.registers > 16;
  // The plain cell's gates get by with few registers, if products need none of their own.
  const bool is_lean = isa.has_fma && shape.cell == kPlainCell;
  SequenceSchedule schedule = {.chains = Tuning::sequence_chains(gates),
                               .holds_c = is_roomy && shape.stage == Stage::lstm,
                               .parks_candidate_input = !is_roomy};

  if (is_lean && gates > 1 && shape.units >= Tuning::kChainsOnDemand &&
      shape.units + Tuning::kRegistersOnDemand <= isa.registers) {
    schedule.order = Order::on_demand;
    schedule.chains = Tuning::kChainsOnDemand;
    return schedule;
  }

  const Index room =
      isa.registers - (schedule.holds_c ? blocks : 0) - Tuning::gate_registers(is_lean, is_roomy);
  const auto chains = static_cast<int>(std::min<Index>(schedule.chains, room / (blocks * gates)));
  // With 16 registers the loads bound a step, and two rounds of blocks take fewer than single
  // blocks do. That holds while the weights stay in L1.
  const bool takes_two_rounds = !is_roomy && is_lean && blocks > 4 &&
                                ceil_div(blocks, 2) * gates <= room &&
                                shape.block_offset(shape.units) * kFloatBytes <= Caches{}.l1;
  if (blocks > 1 && (chains > 0 || takes_two_rounds)) {
    schedule.order = Order::all_sums;
    schedule.chains = std::max(chains, 1);
    schedule.blocks_together = chains > 0 ? blocks : ceil_div(blocks, 2);
    // 16 registers leave a block too few chains to run alone.
    schedule.last_rows = is_roomy ? std::min(Tuning::kLastSequenceRows, shape.units) : 0;
    return schedule;
  }

  if (is_roomy || is_lean)
    schedule.woven_over = activations_of(shape.stage) * Tuning::kInstructionsPerActivation;
  schedule.parks_woven_block = !is_roomy;
  return schedule;
}

// The blocks whose sums a pair can hold beside the other's gates, or 0 if it is not worth making.
inline Index paired_blocks(const SequenceShape& shape, const IsaFacts& isa) {
  if (!isa.has_fma || shape.cell != kPlainCell || shape.inputs == 0 ||
      shape.units > Tuning::kMostPairedBlocks * shape.lanes)
    return 0;
  return (isa.registers - Tuning::kPairedGateRegisters) /
         (schedule_for(shape, isa).chains * gate_count(shape.stage));
}

}  // namespace turnpike::detail
