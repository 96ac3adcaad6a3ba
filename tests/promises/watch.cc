#include "promises/watch.h"

#include <dlfcn.h>
#include <unistd.h>

namespace {

template <typename Function>
Function* next_after_ours(Function*& cached, const char* name) {
  if (test::is_watched) _exit(test::kCalledForbidden);
  if (cached == nullptr) cached = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return cached;
}

}  // namespace

// Defines `function` under another C++ name, so that it need not match the system's declaration.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTERPOSE(type, function, parameters, arguments)            \
  extern "C" type watched_##function parameters __asm__(#function); \
  type watched_##function parameters {                              \
    static type(*next) parameters;                                  \
    return next_after_ours(next, #function) arguments;              \
  }
// NOLINTEND(bugprone-macro-parentheses)
INTERPOSE(void*, malloc, (size_t size), (size))
INTERPOSE(void*, calloc, (size_t count, size_t size), (count, size))
INTERPOSE(void*, realloc, (void* memory, size_t size), (memory, size))
INTERPOSE(void*, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
INTERPOSE(int, posix_memalign, (void** memory, size_t alignment, size_t size),
          (memory, alignment, size))
INTERPOSE(void, free, (void* memory), (memory))
INTERPOSE(int, pthread_mutex_lock, (void* mutex), (mutex))
INTERPOSE(int, pthread_mutex_trylock, (void* mutex), (mutex))
INTERPOSE(int, pthread_rwlock_rdlock, (void* lock), (lock))
INTERPOSE(int, pthread_once, (void* once, void (*function)()), (once, function))
// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): the name is the C++ ABI's.
INTERPOSE(int, __cxa_guard_acquire, (void* guard), (guard))
