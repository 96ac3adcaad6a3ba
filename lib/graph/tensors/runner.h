// A network as a flat list of layers over one arena.
#pragma once

#include "graph/tensors/arena.h"
#include "ops/fault.h"
#include "runtime/aligned_buffer.h"

namespace turnpike::detail::tensors {

class Runner {
 public:
  // What one stream runs on.
  struct Memory {
    AlignedBuffer floats;  // the Fault, the arena, and the scratch that the layers share
    // The address of each access of each job; and all once more, with the partners changed over.
    std::vector<const void*> operands;
    std::size_t turn = 0;  // where those of the next run start
  };

  Runner(Planner& planner, const Schedule& schedule, bool shares_memory);

  [[nodiscard]] Index steps() const { return std::ssize(steps_); }
  [[nodiscard]] std::string name(Index step) const {
    return steps_[step].layer->name() + endings_[step];
  }

  [[nodiscard]] Memory make_memory() const;
  // Where the next run reads an input of the graph, and where it writes an output.
  [[nodiscard]] static void* input(const Memory& memory, std::size_t i) {
    return const_cast<void*>(memory.operands[memory.turn + i]);
  }
  [[nodiscard]] const void* output(const Memory& memory, std::size_t i) const {
    return memory.operands[memory.turn + first_output_ + i];
  }

  // Calls after(step) after each. The caller has set the floating-point mode.
  template <typename After>
  TURNPIKE_INLINE Status run(Memory& memory, const After& after) const {
    float* const floats = memory.floats.data();
    const Fault& fault = *new (floats) Fault;
    const void* const* const operands = memory.operands.data() + memory.turn;
    for (const Step& step : steps_) {
      step.layer->run({operands + step.first_operand, step.count, floats, floats + scratch_start_});
      after(&step - steps_.data());
    }
    return fault.layer == nullptr ? Status() : explain(fault);
  }
  // Makes the carried outputs of the last run the inputs of the next.
  void turn(Memory& memory) const { memory.turn = places_.size() - memory.turn; }

  // Of the carried values.
  void reset(Memory& memory) const;
  void copy(const Memory& from, Memory& to) const;

 private:
  struct Step {
    std::unique_ptr<Layer> layer;
    std::size_t first_operand;
    Index count;
  };
  struct Place {
    enum class In { nothing, constants, arena } in = In::nothing;
    std::array<Index, 2> starts = {};  // in each turn
  };

  [[nodiscard]] TURNPIKE_COLD Status explain(const Fault& fault) const;
  void place_operands(const Schedule& schedule, const Arena& arena);

  std::vector<Step> steps_;
  std::vector<std::string> endings_;  // of the steps' names
  std::vector<Place> places_;
  std::size_t first_output_ = 0;
  AlignedBuffer constants_;
  Index carried_ = 0;
  Index scratch_start_ = 0;
  Index size_ = 0;
};

}  // namespace turnpike::detail::tensors
