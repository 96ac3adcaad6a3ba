// The JIT backend's entry header. kernels.cc implements it; a build without the JIT takes
// disabled.cc in place of the whole folder.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "contract/shapes.h"
#include "turnpike/plan.h"

namespace turnpike::detail::jit_kernels {

// Sealed machine code, which goes away with this object.
class Code {
 public:
  Code() = default;
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  virtual ~Code() = default;

  [[nodiscard]] virtual AnyKernelFn entry() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
};

// Code, or the reason why there is none.
struct Generated {
  std::unique_ptr<const Code> code;
  std::string reason;
};

bool is_built();

// These throw only std::bad_alloc. The signal kernel has an entry of its own, so that a program
// without models does not link it.
Generated generate(const AnyShape& shape, Isa isa);
Generated generate_signal(const AnyShape& shape, Isa isa);
using Generate = decltype(&generate);

}  // namespace turnpike::detail::jit_kernels
