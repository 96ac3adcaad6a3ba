// The ways to leave passes out of a network.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "formats/onnx/files.h"
#include "support/targets.h"

namespace test {

using tp::detail::formats::onnx::load_network;
using tp::detail::tensors::kPasses;
using tp::detail::tensors::LeftOut;

// Each pass alone, and then all.
inline std::vector<LeftOut> ways_to_leave_out() {
  std::vector<LeftOut> ways;
  for (std::size_t pass = 0; pass < kPasses; ++pass) ways.push_back(LeftOut().set(pass));
  ways.push_back(LeftOut().set());
  return ways;
}

inline std::string without(LeftOut left_out) {
  static constexpr std::array kNames = {"fold_scales",    "find_norms",     "fuse_formulas",
                                        "defer_joins",    "choose_layouts", "trim",
                                        "fuse_epilogues", "write_in_place", "share_memory"};
  static_assert(kNames.size() == kPasses);
  if (left_out.none()) return "with all passes";
  if (left_out.all()) return "without any pass";
  std::string text = "without";
  for (std::size_t pass = 0; pass < kPasses; ++pass) {
    if (left_out[pass]) text.append(" ").append(kNames[pass]);
  }
  return text;
}

// Highway and, if there is one, the JIT, on the widest instruction set.
inline std::vector<Target> widest_targets() {
  std::vector<Target> found = {highway_targets().back()};
  if (targets().back().is_jit()) found.push_back(targets().back());
  return found;
}

}  // namespace test
