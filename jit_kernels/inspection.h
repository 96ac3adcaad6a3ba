// Makes generated code visible to objdump and perf, if the environment asks for it.
#pragma once

#include "jit_kernels/image.h"
#include "jit_kernels/kernels.h"

namespace turnpike::detail::jit_kernels {

// Follows TURNPIKE_JIT_DUMP and TURNPIKE_JIT_PERF_MAP. Throws Declined if a file cannot be written.
void publish_for_inspection(const std::string& kernel, const Image& image, const Code& code);

}  // namespace turnpike::detail::jit_kernels
