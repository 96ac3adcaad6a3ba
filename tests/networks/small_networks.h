// Streaming networks with one float32 input and one output, for the tests of what all plans
// promise. Together they have most kinds of step.
#pragma once

#include <turnpike/network.h>

namespace test {

struct SmallNetwork {
  std::vector<std::byte> model;
  turnpike::NetworkDesc desc;
  std::int64_t inputs;  // how many values
  std::int64_t outputs;
};

// A causal convolution, with a carried history, and then a pool.
SmallNetwork convolutional_network(std::int64_t channels, std::int64_t frames);
SmallNetwork recurrent_network();
// It carries "keys". Its input, truncated, also picks one of 3 rows, and so may be out of range.
SmallNetwork attention_network();

}  // namespace test
