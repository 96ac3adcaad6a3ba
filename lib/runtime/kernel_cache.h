// A bounded LRU cache of generated code, keyed by the whole shape and the instruction set.
#pragma once

#include <memory>
#include <string>

#include "contract/shapes.h"
#include "jit_kernels/kernels.h"
#include "turnpike/plan.h"

namespace turnpike::detail {

// Generated code and a share in it, which keeps it mapped after eviction; or why there is none.
struct CachedKernel {
  AnyKernelFn entry = nullptr;
  std::shared_ptr<const void> owner;
  std::string reason;
};

CachedKernel find_or_generate(const AnyShape& shape, Isa isa, jit_kernels::Generate generate);

}  // namespace turnpike::detail
