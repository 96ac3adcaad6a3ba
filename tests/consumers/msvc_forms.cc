// Uses all of the portability header, for a compiler that passes for MSVC.
#include "contract/portability.h"

using namespace turnpike::detail;

TURNPIKE_COLD TURNPIKE_NOINLINE uintptr_t seldom(uintptr_t value) {
  const auto inlined = [&]() TURNPIKE_INLINE_LAMBDA { TURNPIKE_OPAQUE(value); };
  inlined();
  return value;
}

TURNPIKE_FLATTEN uintptr_t use_all(const void* address) {
  prefetch_to<CacheLevel::l1>(address);
  prefetch_to<CacheLevel::l2>(address);
  write_float_mode(seldom(read_float_mode()));
#ifdef TURNPIKE_X86
  return cpuid(7).ebx + state_saved_by_os();
#else
  write_float_status(0);
  return read_float_status();
#endif
}
