// What is particular to the kernel of macOS. It is compiled everywhere, so that tests reach it.
#pragma once

#include <cstdlib>

namespace turnpike::detail {

// Before Darwin 21.3, which is macOS 12.2, a signal handler could corrupt AVX-512's mask registers.
// A release reads like "21.3.0".
inline bool darwin_preserves_masks(const char* release) {
  char* rest = nullptr;
  const long major = std::strtol(release, &rest, 10);
  return major > 21 || (major == 21 && *rest == '.' && std::strtol(rest + 1, nullptr, 10) >= 3);
}

}  // namespace turnpike::detail
