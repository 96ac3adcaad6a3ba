// Zeroed memory for packed weights and scratch, aligned to a cache line.
#pragma once

#include <memory>
#include <new>

#include "contract/common.h"

namespace turnpike::detail {

class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  // The size comes from checked_count.
  explicit AlignedBuffer(Index floats);

  [[nodiscard]] float* data() const { return memory_.get(); }

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(float* memory) const { ::operator delete(memory, alignment); }
  };
  std::unique_ptr<float, Free> memory_;
};

}  // namespace turnpike::detail
