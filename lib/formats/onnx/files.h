// Network::load, with a choice of passes.
#pragma once

#include "graph/tensors/network.h"

namespace turnpike::detail::formats::onnx {

Result<Network> load_network(const std::filesystem::path& path, const NetworkDesc& desc,
                             const Options& options, tensors::LeftOut left_out) noexcept;
Result<Network> load_network(std::span<const std::byte> bytes, const NetworkDesc& desc,
                             const Options& options, tensors::LeftOut left_out) noexcept;

}  // namespace turnpike::detail::formats::onnx
