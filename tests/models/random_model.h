// Seeded amp model files, which between them have every feature of the formats.
#pragma once

#include <cstddef>
#include <span>

#include "reference/json.h"

namespace test {

enum class Family {
  wavenet,
  slimmable_wavenet,
  container,
  lstm,
  convnet,
  linear,
  rtneural,
  aidax,
  guitarml
};

inline constexpr Family kFamilies[] = {
    Family::wavenet, Family::slimmable_wavenet, Family::container, Family::lstm,    Family::convnet,
    Family::linear,  Family::rtneural,          Family::aidax,     Family::guitarml};

// Its weights keep the signal near 1 from layer to layer, so that each of them is heard.
reference::Json random_model_json(Family family, std::int64_t seed);

// The text of the file.
inline std::string random_model(Family family, std::int64_t seed) {
  return random_model_json(family, seed).print();
}

// For AudioModel::load.
inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace test
