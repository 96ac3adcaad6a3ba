// Ends the process if a watched thread allocates, frees or locks. It needs watch.cc, which replaces
// those calls, as sanitizers do too.
#pragma once

namespace test {

inline constexpr int kCalledForbidden = 42;  // the exit status
inline thread_local volatile bool is_watched = false;

}  // namespace test
