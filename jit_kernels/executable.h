// Executable memory. No page is ever writable and executable at once.
#pragma once

#include "jit_kernels/image.h"
#include "jit_kernels/kernels.h"

namespace turnpike::detail::jit_kernels {

// Copies the image to a fresh mapping and seals it. Throws Declined if the system refuses.
std::unique_ptr<const Code> seal(const Image& image);

}  // namespace turnpike::detail::jit_kernels
