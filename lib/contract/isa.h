// What the library knows about each instruction set.
#pragma once

#include <array>
#include <cstddef>

namespace turnpike {
enum class Isa;  // in turnpike/plan.h
}

namespace turnpike::detail {

struct IsaFacts {
  const char* name;
  int rank;       // a cap on the instruction set allows those of no higher rank
  int lanes;      // floats in a vector
  int registers;  // for vectors
  bool has_fma = false;
  bool widens_f16 = false;  // in one instruction
  // Scaling by a power of two, and taking the fraction of a number, each in one instruction.
  bool has_exponent_ops = false;
};

// Only 64-bit Arm has 32 NEON registers.
inline constexpr int kNeonRegisters = sizeof(void*) == 8 ? 32 : 16;

// In the order of Isa. Highway's fallback, `scalar`, emulates 4 lanes with some compilers, so a
// plan takes its lanes from the Highway backend.
inline constexpr std::array<IsaFacts, 5> kIsaFacts = {{
    {"scalar", 0, 1, 16},
    {"sse4", 1, 4, 16},
    {"avx2", 2, 8, 16, true, true},
    {"avx512", 3, 16, 32, true, true, true},
    {"neon", 1, 4, kNeonRegisters, true, true},
}};

constexpr const IsaFacts& facts_of(Isa isa) { return kIsaFacts[static_cast<std::size_t>(isa)]; }

}  // namespace turnpike::detail
