// What all plans share: their options, and how they report the choices they made.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "turnpike/status.h"

namespace turnpike {

enum class Backend { automatic, highway, jit };

enum class Isa { scalar, sse4, avx2, avx512, neon };

// The caller's parallel-for. It calls task(data, i) once for every i below count, on any threads,
// and returns when all have finished. Tasks never wait for each other.
struct Executor {
  using Task = void (*)(void* data, std::size_t index);

  void (*parallel_for)(void* context, std::size_t count, Task task, void* data) = nullptr;
  void* context = nullptr;  // must outlive the plan
  std::size_t threads = 1;  // count is never above this
};

struct Options {
  // `automatic` follows TURNPIKE_BACKEND if that is set. A forced `jit` fails if it cannot serve.
  Backend backend = Backend::automatic;
  // The widest instruction set to use; unset follows TURNPIKE_MAX_ISA. neon ranks with sse4.
  std::optional<Isa> max_isa = {};
  Executor executor = {};
};

// Whether this build can run the instruction set on this CPU.
TURNPIKE_API bool is_available(Isa isa) noexcept;
// Whether this build has the backend for this architecture.
TURNPIKE_API bool is_available(Backend backend) noexcept;

TURNPIKE_API const char* name(Isa isa) noexcept;
TURNPIKE_API const char* name(Backend backend) noexcept;

// "major.minor.patch"
TURNPIKE_API const char* version() noexcept;

namespace detail {
struct PlanData;
struct NewPlan;
}  // namespace detail

// The base of every op. A plan is immutable, cheap to copy, and usable from many threads at once.
// Its `run` checks the buffers, writes nothing if it refuses, and never allocates or locks.
class TURNPIKE_API Plan {
 public:
  // For the library's use: plans come from each op's `create`.
  explicit Plan(const detail::NewPlan& made) noexcept;
  // There is no move, so that a plan is never empty.
  Plan(const Plan&) = default;

  ~Plan() = default;

  // For people, as in "lstm 128->128: jit, avx512". Null-terminated; lives as long as the plan.
  [[nodiscard]] std::string_view describe() const noexcept;
  // `jit` if any of the plan's kernels is generated, or else `highway`.
  [[nodiscard]] Backend backend() const noexcept;
  [[nodiscard]] Isa isa() const noexcept;

 protected:
  // Only a plan of the same op can be assigned.
  Plan& operator=(const Plan&) = default;

  std::shared_ptr<const detail::PlanData> data_;
};

}  // namespace turnpike
