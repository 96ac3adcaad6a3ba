// Seeded ONNX files, with the answers of the float64 reference.
#pragma once

#include <turnpike/network.h>

#include "safetensors.h"

namespace test {

struct RandomNetwork {
  std::vector<std::byte> model;
  turnpike::NetworkDesc desc;
  safetensors::File answers;  // a case, whose model is named after the seed
  // Whether every WeightStorage holds its weights exactly. Computed ones may not fit.
  bool fits_any_storage;
};

RandomNetwork random_network(int seed);

// Writes the model and its case, which check-cases can run.
void save(const RandomNetwork& network, const std::filesystem::path& folder);

}  // namespace test
