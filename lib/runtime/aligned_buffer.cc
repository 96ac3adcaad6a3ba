#include "runtime/aligned_buffer.h"

#include <cstring>

#include "runtime/budget.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace turnpike::detail {

AlignedBuffer::AlignedBuffer(Index floats) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  Budget::spend("weights and constants", floats, kFloatBytes);
  const auto bytes = static_cast<std::size_t>(floats * kFloatBytes);
  const std::align_val_t alignment{bytes >= kHugePage ? kHugePage : std::size_t{kCacheLine}};
  memory_ = {static_cast<float*>(::operator new(bytes, alignment)), Free{alignment}};
#ifdef MADV_HUGEPAGE
  // Weights this large outrun the TLB at every step. Only whole huge pages are asked for, so none
  // is wasted. A refusal costs speed alone.
  if (bytes >= kHugePage) madvise(data(), bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  std::memset(data(), 0, bytes);
}

}  // namespace turnpike::detail
