// The cases of networks, for tests that load them in a way of their own.
#pragma once

#include "cases/case.h"
#include "support/guarded_tensor.h"

namespace test {

using NetworkLoader = std::function<tp::Result<tp::Network>(
    const std::filesystem::path&, const tp::NetworkDesc&, const tp::Options&)>;

// Empty if the case passes.
std::string problem_with_network(const std::filesystem::path& path, const safetensors::File& file,
                                 const Target& target, const NetworkLoader& load);

// With the case's values for that call.
void fill_inputs(GuardedCall& buffers, const tp::NetworkInfo& info, const safetensors::File& file,
                 Index call);

}  // namespace test
