// The JIT backend of a build that has none.
#include "jit_kernels/kernels.h"

namespace turnpike::detail::jit_kernels {

bool is_built() { return false; }

Generated generate(const AnyShape& /*shape*/, Isa /*isa*/) {
  return {nullptr, "this build has no JIT"};
}

Generated generate_signal(const AnyShape& shape, Isa isa) { return generate(shape, isa); }

}  // namespace turnpike::detail::jit_kernels
