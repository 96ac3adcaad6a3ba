// What a generator yields: position-independent bytes, or a refusal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace turnpike::detail::jit_kernels {

// Padding, instructions from `entry` to `code_end`, then constants.
struct Image {
  std::vector<std::uint8_t> bytes;
  std::size_t entry = 0;
  std::size_t code_end = 0;
};

// Thrown inside the JIT, and caught at its entry.
struct Declined {
  std::string reason;
};

}  // namespace turnpike::detail::jit_kernels
