// ONNX's types, and which of the builder's three holds each.
#pragma once

#include "formats/onnx/proto.h"

namespace turnpike::detail::formats::onnx {

using tensors::Tensor;
using tensors::Type;

bool is_floating_point(DataType type);
bool is_signed(DataType integer);
// These two fail on a type that none holds, and name it.
Type holder_of(DataType type);
std::size_t bytes_of(DataType type);
// The type that a holder is in itself.
DataType data_type_of(Type holder);

// Makes integers wrap around as those of a narrower type do. Any other x stays as it is.
Tensor wrap(Tensor x, DataType type);
// Rounds floats to the nearest float16 or bfloat16, with ties to even. Any other x stays as it is.
Tensor round_to(Tensor x, DataType type);

// From little-endian bytes at any address.
tensors::Values decode(std::string_view raw, DataType type);

}  // namespace turnpike::detail::formats::onnx
