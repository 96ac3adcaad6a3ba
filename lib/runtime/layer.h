// A layer is an op without its checks: kernels and packed weights, which work on memory that the
// caller provides. A public plan is one layer plus the checks, and a model is a list of layers.
#pragma once

#include <string>
#include <type_traits>

#include "runtime/buffers.h"
#include "runtime/float_mode.h"

namespace turnpike::detail {

// What a layer runs on. The caller has checked the sizes, and has set the floating-point mode.
struct Call {
  const void* const* operands;  // inputs and outputs, in the order that the layer lists them
  Index count;                  // of rows, batch items or steps; at least 1
  float* state = nullptr;       // carried from one call to the next; all zeros to begin with
  float* scratch = nullptr;     // holds nothing between calls; aligned to a cache line

  template <typename T = float>
  [[nodiscard]] const T* input(int i) const {
    return static_cast<const T*>(operands[i]);
  }
  template <typename T = float>
  [[nodiscard]] T* output(int i) const {
    return const_cast<T*>(input<T>(i));
  }
};

// In floats.
struct Needs {
  Index state = 0;
  Index scratch = 0;
};

// A layer is immutable once it is made. Its constructor takes a Planner, checks the descriptor, and
// throws a Failure if that is wrong.
class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  // For people, as in "dense 256->64".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Needs needs() const { return {}; }
  // The least that a call of this count asks of the floating-point mode.
  [[nodiscard]] virtual Arithmetic arithmetic(Index /*count*/) const { return Arithmetic::flushed; }
  // Allocates nothing, takes no lock, and cannot fail.
  virtual void run(const Call& call) const noexcept = 0;
};

// Calls work() in the floating-point mode that it asks for. This is the one place that sets it.
template <typename Work>
TURNPIKE_INLINE void in_mode(Arithmetic arithmetic, const Work& work) {
  if (arithmetic == Arithmetic::as_caller) return work();
  const FloatMode mode(arithmetic);
  work();
}

// Layers are final classes, so that a plan's call of its own layer is direct.
template <typename LayerType>
TURNPIKE_INLINE void run_layer(const LayerType& layer, const Call& call) {
  static_assert(std::is_final_v<LayerType>);
  if (call.count > 0) in_mode(layer.arithmetic(call.count), [&] { layer.run(call); });
}

// What the `run` of most plans comes down to: checks the buffers, and runs the layer `count` times
// over with them as its operands.
template <typename LayerType, typename... Buffers>
TURNPIKE_INLINE Status check_and_run(const LayerType& layer, Index count,
                                     const Buffers&... buffers) noexcept {
  if (!buffers_fit(buffers...)) [[unlikely]]
    return explain({buffers...});
  const void* const operands[] = {buffers.data...};
  run_layer(layer, {operands, count});
  return {};
}

}  // namespace turnpike::detail
