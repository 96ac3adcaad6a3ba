// The public plan: the layer, and the checks on its buffers, indices and offsets.
#include "ops/embedding_bag_layer.h"

namespace turnpike {
namespace {

using namespace detail;
using Indices = std::span<const std::int64_t>;

Status check_offsets(Indices offsets, Index bags, Index indices) {
  if (std::ssize(offsets) != bags && std::ssize(offsets) != bags + 1) {
    return error(ErrorCode::size_mismatch,
                 {"offsets: got ", offsets.size(), " values, expected ", bags, " or ", bags + 1,
                  ", since out holds ", bags, " bags"});
  }
  Index least = 0;
  for (Index i = 0; i < std::ssize(offsets); least = offsets[i++]) {
    const Index offset = offsets[static_cast<std::size_t>(i)];
    if (i == 0 && offset != 0)
      return error(ErrorCode::out_of_range, {"offsets[0]: got ", offset, ", expected 0"});
    if (i == bags && offset != indices) {
      return error(ErrorCode::out_of_range,
                   {"offsets[", i, "]: got ", offset, ", expected ", indices,
                    ": an offset after the last bag is the number of indices"});
    }
    if (offset < least || offset > indices) {
      return error(ErrorCode::out_of_range,
                   {"offsets[", i, "]: got ", offset, ", expected from ", least,
                    ", the offset before, to ", indices, ", the number of indices"});
    }
  }
  return {};
}

}  // namespace

Result<EmbeddingBag> EmbeddingBag::create(const EmbeddingBagDesc& desc,
                                          const Options& options) noexcept {
  return plan_of_layer<EmbeddingBag, EmbeddingBagLayer>(options, desc);
}

Status EmbeddingBag::run(std::span<const float> table, Indices indices, Indices offsets,
                         std::span<float> out) const noexcept {
  return run(table, indices, offsets, {}, out);
}

Status EmbeddingBag::run(std::span<const float> table, Indices indices, Indices offsets,
                         std::span<const float> weights, std::span<float> out) const noexcept {
  const auto& layer = layer_of<EmbeddingBagLayer>(*data_);
  if (!weights.empty() && !layer.takes_weights()) {
    return error(ErrorCode::invalid_argument, {"weights: got ", weights.size(),
                                               " values, expected none: only a sum has weights"});
  }
  const Index width = layer.width();
  const Index bags = items_in(out, width);
  const EmbeddingBagLayer::Sizes sizes = {items_in(table, width), std::ssize(indices)};
  const Buffer factors = optional_buffer("weights", weights, 1, sizes.indices);
  const auto work = [&]() -> Status {
    if (Status status = check_offsets(offsets, bags, sizes.indices); !status) return status;
    if (!all_below(indices, sizes.table_rows))
      return explain_range("indices", indices, sizes.table_rows);
    const void* const operands[] = {table.data(), indices.data(), offsets.data(),
                                    factors.data, out.data(),     &sizes};
    run_layer(layer, {operands, bags});
    return {};
  };
  return run_checked(work, buffer("table", table, sizes.table_rows, width),
                     buffer("indices", indices, 1, sizes.indices),
                     buffer("offsets", offsets, 1, std::ssize(offsets)), factors,
                     buffer("out", out, bags, width));
}

}  // namespace turnpike
