// Calls generated code directly, with marked values in every register that it must preserve, and
// looks at its entry as a hardened caller does.
#include <cstdio>
#include <cstring>

#include "jit_kernels/kernels.h"
#include "ops/trace.h"

#ifdef _WIN32
#define PRESERVED_GPS "rbx, rbp, rsi, rdi, r12, r13, r14, r15"
#define PRESERVED_XMMS "6, 7, 8, 9, 10, 11, 12, 13, 14, 15"
#define FIRST_ARGUMENT "rcx"
#else
#define PRESERVED_GPS "rbx, rbp, r12, r13, r14, r15"
#define FIRST_ARGUMENT "rdi"
#endif

// The second argument is passed on as it is. Returns 0 if no marked register changed.
extern "C" std::uint64_t call_with_marks(turnpike::detail::AnyKernelFn kernel, const void* args);
asm(".text\n.globl call_with_marks\ncall_with_marks:\n"
    "  sub $264, %rsp\n"
    "  .set slot, 32\n"
    "  .irp r, " PRESERVED_GPS
    "\n  mov %\\r, slot(%rsp)\n  mov $slot, %\\r\n  .set slot, slot + 8\n  .endr\n"
#ifdef _WIN32
    "  .irp x, " PRESERVED_XMMS
    "\n  movups %xmm\\x, slot(%rsp)\n  pcmpeqd %xmm\\x, %xmm\\x\n  .set slot, slot + 16\n  .endr\n"
#endif
    "  call *%" FIRST_ARGUMENT
    "\n"
    "  xor %eax, %eax\n"
    "  .set slot, 32\n"
    "  .irp r, " PRESERVED_GPS
    "\n  xor $slot, %\\r\n  or %\\r, %rax\n  mov slot(%rsp), %\\r\n  .set slot, slot + 8\n  .endr\n"
#ifdef _WIN32
    "  .irp x, " PRESERVED_XMMS
    "\n  pcmpeqd %xmm0, %xmm0\n  pcmpeqb %xmm\\x, %xmm0\n  pmovmskb %xmm0, %ecx\n  xor $0xFFFF, "
    "%ecx\n  or %rcx, %rax\n"
    "  movups slot(%rsp), %xmm\\x\n  .set slot, slot + 16\n  .endr\n"
#endif
    "  add $264, %rsp\n  ret\n");

namespace {

// What is wrong with the kernel, or null.
const char* fault_of(turnpike::detail::AnyKernelFn kernel, const void* args) {
  const auto* entry = reinterpret_cast<const char*>(kernel);
  if (std::memcmp(entry, "\xF3\x0F\x1E\xFA", 4) != 0) return "it does not begin with endbr64";
  // Clang's -fsanitize=function reads these. Those of another mapping could vanish at any time.
  if (reinterpret_cast<std::uintptr_t>(entry) % 4096 < 8 ||
      std::memcmp(entry - 8, "\xCC\xCC\xCC\xCC\xCC\xCC\xCC\xCC", 8) != 0)
    return "the 8 bytes before it are not its own padding";
  return call_with_marks(kernel, args) != 0 ? "a register changed" : nullptr;
}

}  // namespace

int main() {
  using namespace turnpike;
  using namespace turnpike::detail;
  alignas(64) static float zeros[16384];
  alignas(64) static float out[1024];
  int checked = 0;
  for (const auto& [isa, lanes] : {std::pair{Isa::sse4, 4}, {Isa::avx2, 8}, {Isa::avx512, 16}}) {
    if (!is_available(isa)) continue;
    const Operand results[] = {{out, 64}, {}};
    const void* const rows[] = {out, zeros};
    const ProductShape::Args product = {zeros, 8, zeros, zeros, results, 0, 7, 0, 1, 0, nullptr};
    const SequenceShape::Args sequence = {zeros, zeros, 1, out, 32, out + 512, out + 600, 3};
    const MapShape::Args map = {rows, 1, 100, nullptr};
    const Program identity = trace(tracing::ElementwiseRecipe{ElementwiseOp::identity});
    const Program sigmoid = trace(tracing::ElementwiseRecipe{ElementwiseOp::sigmoid});
    const std::pair<AnyShape, const void*> kernels[] = {
        {ProductShape{.matrix = {8, 4, lanes},
                      .tile_rows = 3,
                      .taps = {{0, 8, true}},
                      .epilogue = sigmoid,
                      .last_lanes = lanes,
                      .layouts = {{lanes}, {}}},
         &product},
        {SequenceShape{Stage::lstm, {}, 1, 32, lanes}, &sequence},
        {MapShape{sigmoid, 100}, &map},
        {MapShape{identity, 100}, &map}};  // needs no frame and no constants
    for (const auto& [shape, args] : kernels) {
      const jit_kernels::Generated generated = jit_kernels::generate(shape, isa);
      const char* fault =
          generated.code ? fault_of(generated.code->entry(), args) : generated.reason.c_str();
      if (fault != nullptr) {
        std::printf("kernel %d on %s: %s\n", checked, name(isa), fault);
        return 1;
      }
      ++checked;
    }
  }
  std::printf("%d kernels keep to the calling convention\n", checked);
  return checked > 0 ? 0 : 77;
}
