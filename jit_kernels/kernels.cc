// Sends a shape to its generator, and the result to executable memory.
#include "jit_kernels/kernels.h"

#include "jit_kernels/executable.h"
#include "jit_kernels/generators.h"
#include "jit_kernels/inspection.h"

namespace turnpike::detail::jit_kernels {
namespace {

template <typename Shape>
std::unique_ptr<const Code> build(const Shape& shape, Isa isa) {
  if constexpr (requires(Emitter & e) { emit(e, shape); }) {
    if (isa == Isa::scalar) throw Declined{"the JIT needs at least sse4"};
    const auto emitter = std::make_unique<Emitter>(isa);
    emit(*emitter, shape);
    const Image image = emitter->finish();
    std::unique_ptr<const Code> code = seal(image);
    publish_for_inspection(std::string(Shape::kName) + "_" + name(isa), image, *code);
    return code;
  } else {
    throw Declined{std::string("the ") + Shape::kName + " kernel has no generator"};
  }
}

}  // namespace

bool is_built() { return true; }

Generated generate(const AnyShape& shape, Isa isa) {
  try {
    return {std::visit([&](const auto& s) { return build(s, isa); }, shape), {}};
  } catch (const Declined& declined) {
    return {nullptr, declined.reason};
  } catch (const Xbyak::Error& error) {
    return {nullptr, std::string("the assembler reports: ") + error.what()};
  }
}

}  // namespace turnpike::detail::jit_kernels
