// Includes xbyak under a namespace of our own. It is all inline functions, which the linker would
// otherwise merge with those of a host program that has another version or configuration of it.
#pragma once

// A parent project may set these for all that it builds.
#undef XBYAK_NO_EXCEPTION
#undef XBYAK_DISABLE_AVX512
#undef XBYAK_NO_OP_NAMES

#define XBYAK_NO_OP_NAMES
#define Xbyak turnpike_xbyak
#include <xbyak/xbyak.h>
#undef Xbyak

namespace turnpike::detail::jit_kernels {
namespace Xbyak = ::turnpike_xbyak;
}
