#include "support/capped_new.h"

#include <cstdlib>
#include <new>

constinit test::Allocations test::allocations;

void* operator new(std::size_t size, std::align_val_t alignment) {
  auto& a = test::allocations;
  void* memory = nullptr;
  if ((a.until_failure > 0 && --a.until_failure == 0) || size > a.largest_allowed ||
      posix_memalign(&memory, static_cast<std::size_t>(alignment), size) != 0) {
    throw std::bad_alloc();
  }
  ++a.live;
  return memory;
}
void* operator new(std::size_t size) {
  return operator new (size, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++test::allocations.live;
  return std::malloc(size);
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) --test::allocations.live;
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
