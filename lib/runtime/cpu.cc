// Highway's own detection is not used: it asks for AES, which no kernel needs, and its answer can
// be changed by the host program.
#include "runtime/cpu.h"

#include <atomic>
#include <cstdint>

#include "contract/isa.h"
#include "contract/portability.h"
#include "hwy_kernels/kernels.h"
#include "runtime/darwin.h"

#if defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace turnpike {
namespace detail {
namespace {

constexpr unsigned bit(Isa isa) { return 1U << static_cast<unsigned>(isa); }

[[maybe_unused]] constexpr bool has_bits(std::uint64_t word, std::initializer_list<int> positions) {
  std::uint64_t wanted = 0;
  for (const int position : positions) wanted |= std::uint64_t{1} << position;
  return (word & wanted) == wanted;
}

#ifdef TURNPIKE_X86
#ifdef __APPLE__
// macOS leaves AVX-512's bits in XCR0 clear until a thread first uses it, so it has to be asked.
bool os_saves_avx512() {
  int supported = 0;
  char release[64] = {};
  std::size_t sizes[] = {sizeof supported, sizeof release - 1};
  return sysctlbyname("hw.optional.avx512f", &supported, &sizes[0], nullptr, 0) == 0 &&
         sysctlbyname("kern.osrelease", release, &sizes[1], nullptr, 0) == 0 && supported != 0 &&
         darwin_preserves_masks(release);
}
// Those are system calls, which a first call without a plan must not make.
[[maybe_unused]] const bool kAskedWhileLoading = is_available(Isa::avx512);
#else
bool os_saves_avx512() { return has_bits(state_saved_by_os(), {5, 6, 7}); }
#endif

unsigned detect_vector_sets() {
  const unsigned basic = cpuid(1).ecx;
  const unsigned extended = cpuid(0).eax >= 7 ? cpuid(7).ebx : 0;
  if (!has_bits(basic, {0, 9, 19, 20, 23})) return 0;  // SSE3, SSSE3, SSE4.1, SSE4.2, POPCNT
  if (!has_bits(basic, {12, 27, 28, 29}) ||            // FMA, OSXSAVE, AVX, F16C
      !has_bits(extended, {3, 5, 8}) ||                // BMI1, AVX2, BMI2
      !has_bits(state_saved_by_os(), {1, 2})) {
    return bit(Isa::sse4);
  }
  const bool avx512 = has_bits(extended, {16, 17, 28, 30, 31}) &&  // F, DQ, CD, BW, VL
                      os_saves_avx512();
  return bit(Isa::sse4) | bit(Isa::avx2) | (avx512 ? bit(Isa::avx512) : 0);
}
#elif defined(TURNPIKE_ARM64)
unsigned detect_vector_sets() { return bit(Isa::neon); }
#elif defined(__arm__) && defined(__linux__)
unsigned detect_vector_sets() {
  return has_bits(getauxval(AT_HWCAP), {12, 16}) ? bit(Isa::neon) : 0;  // NEON, VFPv4
}
#else
unsigned detect_vector_sets() { return 0; }
#endif

bool cpu_has(Isa isa) noexcept {
  // Threads that race here store the same value.
  static constinit std::atomic<unsigned> detected{0};
  unsigned sets = detected.load(std::memory_order_relaxed);
  if (sets == 0) {
    sets = bit(Isa::scalar) | detect_vector_sets();
    detected.store(sets, std::memory_order_relaxed);
  }
  return (sets & bit(isa)) != 0;
}

}  // namespace

Isa best_isa(std::optional<Isa> cap) noexcept {
  for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::sse4, Isa::neon}) {
    if (is_available(isa) && (!cap || facts_of(isa).rank <= facts_of(*cap).rank)) return isa;
  }
  return Isa::scalar;
}

bool widens_f16_faster_with_avx2() noexcept {
#ifdef TURNPIKE_X86
  constexpr unsigned kAuthentic = 0x68747541;  // how AMD's name starts
  constexpr unsigned kFamilyBits = 0x0FF00F00;
  constexpr unsigned kFamily19h = 0x00A00F00;
  return is_available(Isa::avx512) && is_available(Isa::avx2) && cpuid(0).ebx == kAuthentic &&
         (cpuid(1).eax & kFamilyBits) == kFamily19h;
#else
  return false;
#endif
}

}  // namespace detail

bool is_available(Isa isa) noexcept {
  return isa >= Isa::scalar && isa <= Isa::neon && detail::cpu_has(isa) &&
         detail::hwy_kernels::is_compiled(isa);
}

}  // namespace turnpike
