#include "bench/memory.h"

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace bench {

double heap_bytes() {
#ifdef __GLIBC__
  return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd);
#else
  return 0;
#endif
}

// Those are the executable mappings that have no name.
double code_bytes() {
  std::ifstream maps("/proc/self/maps");
  double total = 0;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    std::uintptr_t first = 0, end = 0;
    char dash = 0;
    std::string access, offset, device, inode, name;
    fields >> std::hex >> first >> dash >> end >> access >> offset >> device >> inode >> name;
    if (access == "r-xp" && name.empty()) total += static_cast<double>(end - first);
  }
  return total;
}

}  // namespace bench
