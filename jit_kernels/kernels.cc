// Sends a shape to its generator, and the result to executable memory.
#include "jit_kernels/kernels.h"

#include "jit_kernels/executable.h"
#include "jit_kernels/generators.h"
#include "jit_kernels/inspection.h"

namespace turnpike::detail::jit_kernels {

bool is_built() { return true; }

Generated build(const char* kernel, Isa isa, const std::function<void(Emitter&)>& body) {
  if (isa == Isa::scalar) return {nullptr, "the JIT needs at least sse4"};
  try {
    const auto emitter = std::make_unique<Emitter>(isa);
    body(*emitter);
    const Image image = emitter->finish();
    std::unique_ptr<const Code> code = seal(image);
    publish_for_inspection(std::string(kernel) + "_" + name(isa), image, *code);
    return {std::move(code), {}};
  } catch (const Declined& declined) {
    return {nullptr, declined.reason};
  } catch (const Xbyak::Error& error) {
    return {nullptr, std::string("the assembler reports: ") + error.what()};
  }
}

Generated generate(const AnyShape& shape, Isa isa) {
  return std::visit(
      [&]<typename Shape>(const Shape& s) -> Generated {
        if constexpr (requires(Emitter & e) { emit(e, s); }) {
          return build(Shape::kName, isa, [&](Emitter& e) { emit(e, s); });
        } else {
          return {nullptr, std::string("the ") + Shape::kName + " kernel has no generator"};
        }
      },
      shape);
}

}  // namespace turnpike::detail::jit_kernels
