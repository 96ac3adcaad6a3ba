#include "support/guarded.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace test {
namespace {

constexpr char kCanary = 0x5A;

#ifdef _WIN32
std::size_t page_size() { return 4096; }
char* map_between_guards(std::size_t inner) {
  auto* memory = static_cast<char*>(
      VirtualAlloc(nullptr, inner + 2 * page_size(), MEM_RESERVE, PAGE_NOACCESS));
  return memory != nullptr &&
                 VirtualAlloc(memory + page_size(), inner, MEM_COMMIT, PAGE_READWRITE) != nullptr
             ? memory
             : nullptr;
}
void unmap(char* memory, std::size_t /*size*/) { VirtualFree(memory, 0, MEM_RELEASE); }
#else
std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
char* map_between_guards(std::size_t inner) {
  auto* memory = static_cast<char*>(
      mmap(nullptr, inner + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return memory != MAP_FAILED && mprotect(memory + page_size(), inner, PROT_READ | PROT_WRITE) == 0
             ? memory
             : nullptr;
}
void unmap(char* memory, std::size_t size) { munmap(memory, size); }
#endif

[[noreturn]] void stop(const char* why) {
  std::fprintf(stderr, "guarded buffer: %s\n", why);
  std::abort();
}

}  // namespace

GuardedBytes::GuardedBytes(std::size_t bytes, Edge edge)
    : bytes_(bytes),
      inner_size_((bytes / page_size() + 1) * page_size()),
      mapping_(map_between_guards(inner_size_)) {
  if (mapping_ == nullptr) stop("cannot map memory");
  char* inner = mapping_ + page_size();
  std::memset(inner, kCanary, inner_size_);
  data_ = edge == Edge::front ? inner : inner + inner_size_ - bytes;
}

GuardedBytes::~GuardedBytes() {
  char* inner = mapping_ + page_size();
  const char* spare = data_ == inner ? data_ + bytes_ : inner;
  if (spare[0] != kCanary || std::memcmp(spare, spare + 1, inner_size_ - bytes_ - 1) != 0)
    stop("a byte outside was written");
  unmap(mapping_, inner_size_ + 2 * page_size());
}

}  // namespace test
