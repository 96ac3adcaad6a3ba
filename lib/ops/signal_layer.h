// One step of an audio model: a product of some signals, a program, or one after the other.
#pragma once

#include <map>

#include "runtime/aligned_buffer.h"
#include "runtime/layer.h"
#include "runtime/planner.h"

namespace turnpike::detail {

// The kernels of one model. Equal steps share one whatever the JIT's cache holds, since a copy for
// each would not stay decoded.
using SignalKernels = std::map<SignalShape, Kernel<SignalShape>>;

// The one operand is the list of places, and the state is the memory that they lie in. The count is
// that of the frames, up to a block.
class SignalLayer final : public Layer {
 public:
  // The layer chooses the shape's ending and tiles. `weights` are the rows that the kernel takes.
  SignalLayer(Planner& planner, SignalKernels& kernels, std::string name, SignalShape shape,
              std::span<const float> weights);

  [[nodiscard]] std::string name() const override { return name_; }
  void run(const Call& call) const noexcept override {
    entry()(call.state, call.input<std::int32_t>(0), call.count);
  }

  // All that a call needs of the layer, for a list of steps to keep in few cache lines.
  struct Entry {
    KernelFn<SignalShape> function = nullptr;
    const SignalShape* shape = nullptr;
    const float* weights = nullptr;

    void operator()(float* memory, const std::int32_t* places, Index frames) const {
      function(*shape, {memory, places, weights, frames});
    }
  };
  [[nodiscard]] Entry entry() const { return {kernel_.function, &kernel_.shape, weights_.data()}; }

 private:
  AlignedBuffer weights_;
  Kernel<SignalShape> kernel_;
  std::string name_;
};

}  // namespace turnpike::detail
