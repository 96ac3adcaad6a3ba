#include "runtime/caches.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "contract/portability.h"

namespace turnpike::detail {
namespace {

// A CPU lists its caches, and none has more than this many.
constexpr unsigned kMostCaches = 8;

// A very large L2 is shared between cores, and a hypervisor can report anything.
void note(Caches& caches, Index level, Index bytes) {
  constexpr Index kKiB = 1024;
  if (level == 1 && bytes > 0) caches.l1 = std::clamp(bytes, 16 * kKiB, 128 * kKiB);
  if (level == 2 && bytes > 0) caches.l2 = std::clamp(bytes, 128 * kKiB, 4096 * kKiB);
}

#ifdef TURNPIKE_X86
// Intel describes its caches in leaf 4, and AMD in the same form in leaf 0x8000001D.
Caches detect() {
  constexpr unsigned kNoMore = 0;
  constexpr unsigned kInstructions = 2;
  Caches caches;
  for (const unsigned leaf : {4U, 0x8000001DU}) {
    if (cpuid(leaf & 0x80000000U).eax < leaf) continue;
    for (unsigned i = 0; i < kMostCaches; ++i) {
      const auto [a, b, c, d] = cpuid(leaf, i);
      const unsigned type = a & 0x1F;
      if (type == kNoMore) break;
      const Index ways = (b >> 22) + 1;
      const Index partitions = (b >> 12 & 0x3FF) + 1;
      const Index line = (b & 0xFFF) + 1;
      const Index sets = Index{c & 0xFFFFF} + 1;
      if (type != kInstructions) note(caches, a >> 5 & 7, ways * partitions * line * sets);
    }
  }
  return caches;
}
#else
// Linux has a folder for each cache. Other systems keep the defaults.
std::string first_line(unsigned cache, const char* file) {
  const std::string path =
      "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(cache) + "/" + file;
  char line[32] = {};
  if (std::FILE* stream = std::fopen(path.c_str(), "r")) {
    if (std::fgets(line, sizeof line, stream) == nullptr) line[0] = 0;
    std::fclose(stream);
  }
  return line;
}

Caches detect() {
  Caches caches;
  for (unsigned i = 0; i < kMostCaches; ++i) {
    if (first_line(i, "type").starts_with("Instruction")) continue;
    // A size reads like "32K".
    note(caches, std::atoi(first_line(i, "level").c_str()),
         Index{1024} * std::atoi(first_line(i, "size").c_str()));
  }
  return caches;
}
#endif

}  // namespace

Caches cache_sizes() {
  // Both sizes in KiB. Cores may differ, so the first answer stays, and all plans agree.
  static constinit std::atomic<std::uint32_t> known{0};
  if (std::uint32_t none = 0; known == 0) {
    const Caches found = detect();
    known.compare_exchange_strong(
        none, static_cast<std::uint32_t>(found.l2 / 1024 << 16 | found.l1 / 1024));
  }
  return {Index{known & 0xFFFF} * 1024, Index{known >> 16} * 1024};
}

}  // namespace turnpike::detail
