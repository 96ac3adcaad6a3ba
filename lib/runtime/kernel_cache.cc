#include "runtime/kernel_cache.h"

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "jit_kernels/kernels.h"
#include "turnpike/jit.h"

namespace turnpike {
namespace detail {
namespace {

// Atomics, so that dropping a plan takes no lock.
constinit std::atomic<std::size_t> live_kernels{0};
constinit std::atomic<std::size_t> live_code_bytes{0};

// Counts as live from before its code is generated, so that racing threads cannot pass the limit.
class LiveKernel {
 public:
  LiveKernel() { ++live_kernels; }
  LiveKernel(const LiveKernel&) = delete;
  LiveKernel& operator=(const LiveKernel&) = delete;
  ~LiveKernel() {
    --live_kernels;
    if (code_) live_code_bytes -= code_->size();
  }

  void adopt(std::unique_ptr<const jit_kernels::Code> code) {
    code_ = std::move(code);
    live_code_bytes += code_->size();
  }
  [[nodiscard]] AnyKernelFn entry() const { return code_->entry(); }

 private:
  std::unique_ptr<const jit_kernels::Code> code_;
};

using Key = std::pair<Isa, AnyShape>;

struct Cache {
  struct Entry {
    Key key;
    std::shared_ptr<const LiveKernel> kernel;
  };

  void evict_oldest() {
    index.erase(recent.back().key);
    recent.pop_back();
    ++counters.evictions;
  }
  // `room` is the number of kernels that are about to be made.
  void trim(std::size_t room) {
    const std::size_t capacity = closed ? 0 : limits.cached_kernels;
    while (!recent.empty() &&
           (recent.size() > capacity || live_kernels + room > limits.live_kernels))
      evict_oldest();
  }

  std::mutex mutex;
  JitLimits limits;
  JitCounters counters;
  bool closed = false;      // the library is being unloaded, so nothing more is kept
  std::list<Entry> recent;  // the most recent first
  std::map<Key, std::list<Entry>::iterator> index;
};

// Never destroyed, so that static destructors may still create plans.
Cache& cache() noexcept {
  alignas(Cache) static char storage[sizeof(Cache)];
  static auto* const instance = new (storage) Cache;
  return *instance;
}

// Empties the cache at exit or dlclose. Plans that outlive this own their code, and free it.
struct CacheCloser {
  ~CacheCloser() {
    Cache& c = cache();
    // No thread is in a library that is being unloaded. At exit one may be, and after a fork it may
    // be gone with the lock held; but then the system frees everything.
    const std::unique_lock lock(c.mutex, std::try_to_lock);
    if (!lock) return;
    c.closed = true;
    c.trim(0);
  }
};
const CacheCloser cache_closer;

}  // namespace

CachedKernel find_or_generate(const AnyShape& shape, Isa isa, jit_kernels::Generate generate) {
  Cache& c = cache();
  const Key key = {isa, shape};
  std::unique_lock lock(c.mutex);
  if (const auto found = c.index.find(key); found != c.index.end()) {
    ++c.counters.hits;
    c.recent.splice(c.recent.begin(), c.recent, found->second);
    return {c.recent.front().kernel->entry(), c.recent.front().kernel, {}};
  }
  ++c.counters.misses;
  c.trim(1);
  if (live_kernels >= c.limits.live_kernels) {
    return {nullptr, nullptr,
            "the limit of " + std::to_string(c.limits.live_kernels) + " live kernels is reached"};
  }
  const auto kernel = std::make_shared<LiveKernel>();
  lock.unlock();

  jit_kernels::Generated generated = generate(shape, isa);
  if (!generated.code) return {nullptr, nullptr, std::move(generated.reason)};
  kernel->adopt(std::move(generated.code));

  // Every allocation comes before the first change, so running out of memory leaves the cache
  // whole.
  std::list<Cache::Entry> fresh = {{key, kernel}};
  lock.lock();
  if (c.index.emplace(key, fresh.begin()).second) c.recent.splice(c.recent.begin(), fresh);
  c.trim(0);
  return {kernel->entry(), kernel, {}};
}

}  // namespace detail

bool is_available(Backend backend) noexcept {
  if (backend == Backend::jit) return detail::jit_kernels::is_built();
  return backend == Backend::automatic || backend == Backend::highway;
}

JitCounters jit_counters() noexcept {
  const std::lock_guard lock(detail::cache().mutex);
  JitCounters counters = detail::cache().counters;
  counters.cached_kernels = detail::cache().recent.size();
  counters.live_kernels = detail::live_kernels;
  counters.live_code_bytes = detail::live_code_bytes;
  return counters;
}

JitLimits jit_limits() noexcept {
  const std::lock_guard lock(detail::cache().mutex);
  return detail::cache().limits;
}

void set_jit_limits(const JitLimits& limits) noexcept {
  const std::lock_guard lock(detail::cache().mutex);
  detail::cache().limits = limits;
  detail::cache().trim(0);
}

}  // namespace turnpike
