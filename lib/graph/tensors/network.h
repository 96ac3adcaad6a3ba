// What a reader of networks hands over, and how that becomes a plan.
#pragma once

#include <bitset>
#include <functional>

#include "graph/tensors/builder.h"

namespace turnpike::detail::tensors {

// Each makes a network quicker or smaller, and can be left out.
enum class Pass {
  fold_scales,     // a scale or a shift after a product goes into its weights
  find_norms,      // a layer norm that is spelled out becomes one node
  fuse_formulas,   // a chain of formulas is one kernel
  defer_joins,     // the parts of a join are copied only where they are needed
  choose_layouts,  // a value lies in the order that suits its writer, and not always row-major
  trim,            // a job computes only what is read
  fuse_epilogues,  // a product runs the formula that follows it
  write_in_place,  // a value is written where a copy would take it
  share_memory,
};
inline constexpr std::size_t kPasses = static_cast<std::size_t>(Pass::share_memory) + 1;

// A bit for each pass. Only tests set any.
using LeftOut = std::bitset<kPasses>;

struct NetworkSource {
  // As `inspect` gives it, but for the sizes of tensors.
  NetworkInfo info;
  // Takes a tensor for each of info.inputs, and gives one for each of info.outputs.
  std::function<std::vector<Tensor>(Builder&, std::span<const Tensor>)> translate;
};

// Calls read(), fits the descriptor to the inputs that it declares, and translates.
Result<Network> make_network(const std::function<NetworkSource()>& read, const NetworkDesc& desc,
                             const Options& options, LeftOut left_out) noexcept;
Result<NetworkInfo> inspect_network(const std::function<NetworkSource()>& read) noexcept;

}  // namespace turnpike::detail::tensors
