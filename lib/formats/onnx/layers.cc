// Products, convolutions and pooling.
#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.h"

namespace turnpike::detail::formats::onnx {
namespace {

Results mat_mul(const Node& n) {
  Tensor a = n.ranked(0, 1);
  Tensor b = n.ranked(1, 1);
  // A list is a row on the left and a column on the right, and the result loses that axis again.
  const Index rank = std::max<Index>({a.rank(), b.rank(), 2});
  Indices added;
  if (a.rank() == 1) {
    a = reshape(a, {1, a.count()});
    added.push_back(rank - 2);
  }
  if (b.rank() == 1) {
    b = reshape(b, {b.count(), 1});
    added.push_back(rank - 1);
  }
  return n.wrapped(squeeze(matmul(a, b), added));
}

Results gemm(const Node& n) {
  const auto matrix = [&](int input, Node::Name flag) {
    const Tensor x = n.ranked(input, 2, 2);
    return n.integer(flag, 0) != 0 ? transpose(x, {1, 0}) : x;
  };
  const auto scaled = [&](Tensor x, Node::Name name) {
    const float factor = n.real(name).value_or(1);
    if (x.type() != Type::float32 && factor != std::trunc(factor))
      fail(ErrorCode::unsupported, {name, ": got ", factor, ", but integers need a whole number"});
    return factor == 1 ? x : x * like(x, factor);
  };
  const Tensor y = scaled(matmul(matrix(0, "transA"), matrix(1, "transB")), "alpha");
  if (!n.has(2) || n.real("beta") == 0.0f) return n.wrapped(y);
  return n.wrapped(y + scaled(fitting(y, n[2], "C"), "beta"));
}

// An attribute with `count` values, which are all `least` if it is left out.
Indices per_axis(const Node& n, Node::Name name, Index count, Index least) {
  Indices values = n.integers(name).value_or(Indices());
  if (values.empty()) values.assign(count, least);
  require_count(name, std::ssize(values), count);
  for (const Index value : values) within(name, value, least);
  return values;
}

// The number of axes that a window slides along.
Index spatial_rank(const Node& n, Index most) {
  const Index rank = n.ranked(0, 3).rank() - 2;
  if (rank > most)
    fail(ErrorCode::unsupported, {"got ", rank, " spatial axes, expected at most ", most});
  return rank;
}

// Reads what convolution and pooling share, into a ConvDesc or a PoolDesc.
template <typename Desc>
void read_windows(const Node& n, Index rank, Desc& desc) {
  const Node::Name automatic =
      n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (automatic == "SAME_UPPER") desc.padding = Padding::same_upper;
  if (automatic == "SAME_LOWER") desc.padding = Padding::same_lower;
  const Indices strides = per_axis(n, "strides", rank, 1);
  const Indices dilations = per_axis(n, "dilations", rank, 1);
  const Indices pads = per_axis(n, "pads", 2 * rank, 0);
  require(automatic == "NOTSET" || std::ranges::max(pads) == 0,
          {"got both pads and auto_pad = ", automatic});
  for (Index i = 0; i < rank; ++i) {
    desc.axes[i].stride = strides[i];
    desc.axes[i].dilation = dilations[i];
    desc.axes[i].pad_before = pads[i];
    desc.axes[i].pad_after = pads[rank + i];
  }
}

// Sets the padding with which a transposed convolution gives these sizes.
void pad_for_output(Indices sizes, Tensor x, const Shape& kernel, ConvDesc& desc) {
  // Some exporters include the batch and the channels.
  if (std::ssize(sizes) == x.rank()) sizes.erase(sizes.begin(), sizes.begin() + 2);
  require_count("output_shape", std::ssize(sizes), std::ssize(kernel));
  for (Index i = 0; i < std::ssize(sizes); ++i) {
    ConvAxis& axis = desc.axes[i];
    const Index total = axis.stride * (x.size(2 + i) - 1) + axis.output_padding +
                        (kernel[i] - 1) * axis.dilation + 1 - within("output_shape", sizes[i], 1);
    // Outputs that no input reaches go at the end.
    const Index cut = std::max<Index>(total, 0);
    axis.pad_before = desc.padding == Padding::same_upper ? cut / 2 : cut - cut / 2;
    axis.pad_after = total - axis.pad_before;
  }
  desc.padding = Padding::as_given;
}

template <bool kTransposed>
Results conv(const Node& n) {
  const Index rank = spatial_rank(n, 2);
  const Tensor weights = n.ranked(1, rank + 2, rank + 2);
  Shape kernel = weights.shape();
  kernel.erase(kernel.begin(), kernel.begin() + 2);
  if (n.integers("kernel_shape").value_or(kernel) != kernel) {
    fail(ErrorCode::invalid_argument,
         {"kernel_shape: expected that of the weights, ", tensors::to_text(kernel).c_str()});
  }
  ConvDesc desc = {.groups = within("group", n.integer("group", 1), 1), .transposed = kTransposed};
  read_windows(n, rank, desc);
  const Indices extra = per_axis(n, "output_padding", rank, 0);
  for (Index i = 0; i < rank; ++i) desc.axes[i].output_padding = extra[i];
  if (const auto sizes = n.integers("output_shape"); sizes && !sizes->empty())
    pad_for_output(*sizes, n[0], kernel, desc);
  const Tensor y = convolve(n[0], weights, desc);
  return n.has(2) ? y + along(y, 1, n[2], "B") : y;
}

tensors::Pooled pool_windows(const Node& n, Tensor x, PoolDesc desc) {
  const Index rank = spatial_rank(n, 3);
  require(n.has("kernel_shape"), {"the attribute kernel_shape is missing"});
  const Indices kernel = per_axis(n, "kernel_shape", rank, 1);
  for (Index i = 0; i < rank; ++i) desc.axes[i].kernel = kernel[i];
  read_windows(n, rank, desc);
  desc.ceil_mode = n.flag("ceil_mode") && desc.padding == Padding::as_given;
  return pool(x, desc);
}

Results max_pool(const Node& n) {
  PoolDesc desc = {.kind = PoolKind::max};
  if (n.wants(1))
    desc.indices = n.flag("storage_order") ? PoolIndices::tensor_column_major : PoolIndices::tensor;
  // It also takes 8-bit integers, which float32 holds exactly.
  const bool is_byte = n[0].type() == Type::int64 && bytes_of(n.value(0).type) == 1;
  const auto pooled = pool_windows(n, is_byte ? cast(n[0], Type::float32) : n[0], desc);
  const Tensor y = cast(pooled.y, n[0].type());
  if (!pooled.indices) return y;
  return {y, {*pooled.indices, DataType::int64}};
}

Results average_pool(const Node& n) {
  const PoolDesc desc = {.kind = PoolKind::average, .count_padding = n.flag("count_include_pad")};
  return pool_windows(n, n[0], desc).y;
}

Results lp_pool(const Node& n) {
  return pool_windows(n, n[0], {.kind = PoolKind::lp, .p = n.integer("p", 2)}).y;
}

template <ReductionOp kKind>
Results global_pool(const Node& n) {
  return reduce(kKind, n[0], range(2, n.ranked(0, 3).rank()));
}

constexpr Operator kLayers[] = {
    {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
     average_pool},
    {"Conv", 3, "auto_pad dilations group kernel_shape pads strides", conv<false>},
    {"ConvTranspose", 3,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides", conv<true>},
    {"Gemm", 3, "alpha beta broadcast transA transB", gemm},
    {"GlobalAveragePool", 1, "", global_pool<ReductionOp::mean>},
    {"GlobalMaxPool", 1, "", global_pool<ReductionOp::max>},
    {"LpPool", 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool, 2},
    {"MatMul", 2, "", mat_mul},
    {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
     max_pool},
};

}  // namespace

Operators layer_operators() { return kLayers; }

}  // namespace turnpike::detail::formats::onnx
