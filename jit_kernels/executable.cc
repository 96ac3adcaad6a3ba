#include "jit_kernels/executable.h"

#include <cstring>
#include <system_error>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>

#include <cerrno>
#endif

namespace turnpike::detail::jit_kernels {
namespace {

#ifdef _WIN32
void* map_writable(std::size_t size) {
  return VirtualAlloc(nullptr, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}
bool make_executable(void* memory, std::size_t size) {
  DWORD before = 0;
  return VirtualProtect(memory, size, PAGE_EXECUTE_READ, &before) != 0 &&
         FlushInstructionCache(GetCurrentProcess(), memory, size) != 0;
}
void unmap(void* memory, std::size_t /*size*/) { VirtualFree(memory, 0, MEM_RELEASE); }
int last_error() { return static_cast<int>(GetLastError()); }
#else
#ifdef __APPLE__
// If the hardened runtime forbids generated code, it refuses this flag. Without the flag it would
// map the memory, and kill the process when the code ran.
constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_JIT;
#else
constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS;
#endif
void* map_writable(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}
bool make_executable(void* memory, std::size_t size) {
  return mprotect(memory, size, PROT_READ | PROT_EXEC) == 0;
}
void unmap(void* memory, std::size_t size) { munmap(memory, size); }
int last_error() { return errno; }
#endif

class Mapping final : public Code {
 public:
  explicit Mapping(const Image& image)
      : size_(image.bytes.size()), entry_(image.entry), memory_(map_writable(size_)) {
    if (memory_ != nullptr) {
      std::memcpy(memory_, image.bytes.data(), size_);
      if (make_executable(memory_, size_)) return;
    }
    const int error = last_error();
    if (memory_ != nullptr) unmap(memory_, size_);
    throw Declined{"the system refuses executable memory: " +
                   std::system_category().message(error)};
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override { unmap(memory_, size_); }

  [[nodiscard]] AnyKernelFn entry() const override {
    return reinterpret_cast<AnyKernelFn>(static_cast<char*>(memory_) + entry_);
  }
  [[nodiscard]] std::size_t size() const override { return size_; }

 private:
  std::size_t size_;
  std::size_t entry_;
  void* memory_;
};

}  // namespace

std::unique_ptr<const Code> seal(const Image& image) { return std::make_unique<Mapping>(image); }

}  // namespace turnpike::detail::jit_kernels
