#include "runtime/buffers.h"

#include <algorithm>

namespace turnpike::detail {

Status explain(std::initializer_list<Buffer> buffers) noexcept { return explain_list(buffers); }

Status explain_list(std::span<const Buffer> buffers) noexcept {
  for (const Buffer& b : buffers) {
    if (b.has_right_size()) continue;
    if (b.items == 1)
      return error(ErrorCode::size_mismatch,
                   {b.name, ": got ", b.size, " values, expected ", b.item_size});
    if (b.item_size != 0 &&
        b.items > std::numeric_limits<Index>::max() / kCacheLine / b.item_size) {
      return error(ErrorCode::limit_exceeded, {b.name, ": ", b.items, " * ", b.item_size,
                                               " values are more than a buffer can hold"});
    }
    return error(ErrorCode::size_mismatch, {b.name, ": got ", b.size, " values, expected ", b.items,
                                            " * ", b.item_size, " = ", b.items * b.item_size});
  }
  for (auto a = buffers.begin(); a != buffers.end(); ++a) {
    if (a->is_null())
      return error(ErrorCode::invalid_argument,
                   {a->name, ": got a null pointer for ", a->size, " values"});
    for (auto b = a + 1; b != buffers.end(); ++b) {
      if (!a->clashes_with(*b)) continue;
      return error(ErrorCode::overlap, {b->name, " overlaps ", a->name,
                                        a->may_be(*b) ? ": they must be the same buffer or apart"
                                                      : ": they must be apart"});
    }
  }
  return {};
}

Status explain_range(const char* name, std::span<const std::int64_t> indices,
                     Index limit) noexcept {
  const auto bad =
      std::ranges::find_if(indices, [&](Index index) { return index < 0 || index >= limit; });
  return error(ErrorCode::out_of_range, {name, "[", bad - indices.begin(), "]: got ", *bad,
                                         ", expected at least 0 and less than ", limit});
}

}  // namespace turnpike::detail
