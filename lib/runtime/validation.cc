#include "runtime/validation.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace turnpike::detail {
namespace {

// "4 * 128 * 128", without factors of 1.
std::string product_text(std::initializer_list<Index> factors) {
  std::string text;
  for (const Index factor : factors) {
    if (factor != 1) text.append(text.empty() ? "" : " * ").append(std::to_string(factor));
  }
  return text.empty() ? "1" : text;
}

}  // namespace

void check_dimension(std::string_view field, Index value, Index least) {
  require(value >= least, {field, ": got ", value, ", expected at least ", least});
  if (value > kMaxDimension) {
    fail(ErrorCode::limit_exceeded, {field, ": got ", value, ", expected at most ", kMaxDimension});
  }
}

void check_finite(std::string_view field, double value) {
  require(std::isfinite(value), {field, ": got ", value, ", expected a finite number"});
}

Index checked_count(std::string_view what, std::initializer_list<Index> factors,
                    Index value_bytes) {
  if (std::ranges::find(factors, 0) != factors.end()) return 0;
  const Index limit = std::numeric_limits<std::ptrdiff_t>::max() / value_bytes;
  Index count = 1;
  for (const Index factor : factors) {
    if (count > limit / factor) {
      fail(ErrorCode::limit_exceeded, {what, ": ", std::string_view(product_text(factors)),
                                       " values are more than a buffer can hold"});
    }
    count *= factor;
  }
  return count;
}

void check_tensor(std::string_view what, std::span<const float> tensor,
                  std::initializer_list<Index> factors, Presence presence) {
  if (presence == Presence::optional && tensor.empty()) return;
  const Index count = checked_count(what, factors);
  if (tensor.size() != static_cast<std::size_t>(count)) {
    std::string expected = product_text(factors);
    if (expected != std::to_string(count)) expected += " = " + std::to_string(count);
    fail(ErrorCode::size_mismatch,
         {what, ": got ", tensor.size(), " values, expected ", std::string_view(expected)});
  }
  require(count == 0 || tensor.data() != nullptr,
          {what, ": got a null pointer for ", count, " values"});
}

}  // namespace turnpike::detail
