// Splits a program by how often its values change, so that a map computes each no more often.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "contract/map.h"
#include "jit_kernels/image.h"

namespace turnpike::detail::jit_kernels {

// One program runs once, one before each row, and one for each vector. A value that a later one
// needs is *held*: it is stored to a part of the operand kHeld, and read back as a scalar.
struct Hoisted {
  enum Level { kOnce, kEachRow, kEachVector, kLevels };
  static constexpr int kHeld = kMaxOperands;
  static constexpr int kMostHeld = 48;

  std::array<Program, kLevels> programs;
  int held = 0;
};

inline Hoisted hoist(const MapShape& shape) {
  struct Result {
    int level = Hoisted::kOnce;
    unsigned readers = 0;  // a bit for each level
    int part = -1;         // if it is held
  };
  const std::vector<Step>& steps = shape.program.steps;
  std::vector<Result> results(steps.size());
  std::array<Result*, kMaxSlots> in_slot = {};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    int& level = results[i].level;
    if (step.op == Opcode::scalar && shape.strides[step.operand].row != 0)
      level = Hoisted::kEachRow;
    // A mask cannot be held.
    if (step.op == Opcode::load || step.op == Opcode::store || gives_mask(step.op))
      level = Hoisted::kEachVector;
    for (int n = 0; n < arity(step.op); ++n) level = std::max(level, in_slot[step.from[n]]->level);
    for (int n = 0; n < arity(step.op); ++n) in_slot[step.from[n]]->readers |= 1U << level;
    if (step.op != Opcode::store) in_slot[step.to] = &results[i];
  }

  Hoisted hoisted;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    Result& result = results[i];
    const auto access = [&](Opcode op) {
      return Step{op, step.to,        {step.to},
                  0,  Hoisted::kHeld, static_cast<std::uint8_t>(result.part)};
    };
    std::vector<Step>& own = hoisted.programs[result.level].steps;
    own.push_back(step);
    for (int level = result.level + 1; level < Hoisted::kLevels; ++level) {
      if ((result.readers >> level & 1U) == 0) continue;
      // A scalar that the program reads several times is held once.
      for (std::size_t j = 0; step.op == Opcode::scalar && result.part < 0 && j < i; ++j) {
        if (steps[j].op == step.op && steps[j].operand == step.operand &&
            steps[j].part == step.part)
          result.part = results[j].part;
      }
      if (step.op != Opcode::constant && result.part < 0) {
        if (hoisted.held == Hoisted::kMostHeld)
          throw Declined{"the kernel has too many values that serve a whole row"};
        result.part = hoisted.held++;
        own.push_back(access(Opcode::store));
      }
      hoisted.programs[level].steps.push_back(result.part < 0 ? step : access(Opcode::scalar));
    }
  }
  return hoisted;
}

}  // namespace turnpike::detail::jit_kernels
