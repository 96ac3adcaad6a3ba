// Checks on descriptors. Each throws a Failure that names the field, the value and the rule.
#pragma once

#include <limits>
#include <span>

#include "runtime/errors.h"

namespace turnpike::detail {

inline constexpr Index kMaxDimension = std::numeric_limits<std::int32_t>::max();

// From `least` to kMaxDimension.
void check_dimension(std::string_view field, Index value, Index least = 0);

void check_finite(std::string_view field, double value);

template <typename Enum>
void check_enum(std::string_view field, Enum value, Enum last) {
  const int number = static_cast<int>(value);
  require(number >= 0 && number <= static_cast<int>(last),
          {field, ": got ", number, ", expected a value from 0 to ", static_cast<int>(last)});
}

// The product of the factors, if that many values of `value_bytes` fit into one buffer.
Index checked_count(std::string_view what, std::initializer_list<Index> factors,
                    Index value_bytes = kFloatBytes);

enum class Presence { required, optional };

// The tensor holds the product of the factors, or nothing if it is optional.
void check_tensor(std::string_view what, std::span<const float> tensor,
                  std::initializer_list<Index> factors, Presence presence = Presence::required);

}  // namespace turnpike::detail
