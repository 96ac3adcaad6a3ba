// Chooses the type of pooling indices at run time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace test {

// Calls body with a value of the type of that size; for 0, with one that is never used.
template <typename Body>
void with_index_type(std::size_t bytes, const Body& body) {
  if (bytes == 8) return body(std::int64_t{});
  bytes == 4 ? body(std::int32_t{}) : body(std::uint8_t{});
}

}  // namespace test
