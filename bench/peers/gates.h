// Reorders PyTorch's gates for a peer.
#pragma once

#include "bench/problem.h"

namespace bench {

// Appends the blocks of `tensor`, one for each gate, in the given order.
inline void append_gates(std::vector<float>& to, std::span<const float> tensor,
                         const std::vector<std::size_t>& order) {
  const std::size_t block = tensor.size() / order.size();
  for (const std::size_t gate : order)
    to.insert(to.end(), &tensor[gate * block], &tensor[gate * block] + block);
}

// Tensor `which` of PyTorch's four, for all directions.
inline std::vector<float> gathered_gates(const Problem& p, std::size_t which,
                                         const std::vector<std::size_t>& order) {
  std::vector<float> all;
  for (std::size_t i = 1 + which; i < p.in.size(); i += 4) append_gates(all, p.in[i], order);
  return all;
}

}  // namespace bench
