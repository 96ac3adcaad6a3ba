#include "formats/onnx/data_types.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "runtime/errors.h"

namespace turnpike::detail::formats::onnx {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Facts {
  const char* name;
  std::size_t bytes = 0;  // 0 if it is refused
  Type holder = Type::float32;
};

// In the order of their numbers.
constexpr Facts kTypes[] = {
    {"undefined"},
    {"float32", 4},
    {"uint8", 1, Type::int64},
    {"int8", 1, Type::int64},
    {"uint16", 2, Type::int64},
    {"int16", 2, Type::int64},
    {"int32", 4, Type::int64},
    {"int64", 8, Type::int64},
    {"string"},
    {"bool", 1, Type::boolean},
    {"float16", 2},
    {"float64", 8},
    {"uint32", 4, Type::int64},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", 2},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
};

const Facts& facts_of(DataType type) {
  const auto number = static_cast<Index>(type);
  if (number < 0 || number >= std::ssize(kTypes))
    fail(ErrorCode::unsupported, {"the type with the number ", number, " is not supported"});
  const Facts& facts = kTypes[number];
  if (facts.bytes == 0)
    fail(ErrorCode::unsupported, {"the type ", facts.name, " is not supported"});
  return facts;
}

float from_float16(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7fffU;
  const std::uint32_t moved = magnitude << 13;
  // A subnormal goes by way of an integer, since the CPU may be set to read subnormals as 0.
  const float value = magnitude < 0x400    ? static_cast<float>(magnitude) * 0x1p-24f
                      : magnitude < 0x7c00 ? std::bit_cast<float>(moved) * 0x1p112f
                                           : std::bit_cast<float>(moved | 0x7f800000U);
  return bits == magnitude ? value : -value;
}

int from_int8(std::uint8_t bits) { return bits < 128 ? bits : bits - 256; }

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <typename Stored, typename Held, typename Convert = std::identity>
std::vector<Held> read(std::string_view raw, Convert convert = {}) {
  std::vector<Held> values(raw.size() / sizeof(Stored));
  if constexpr (std::is_same_v<Stored, Held>) {
    raw.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Held));
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) {
      Stored stored;
      std::memcpy(&stored, &raw[i * sizeof stored], sizeof stored);
      values[i] = static_cast<Held>(convert(stored));
    }
  }
  return values;
}

}  // namespace

bool is_floating_point(DataType type) {
  using enum DataType;
  return type == float32 || type == float16 || type == bfloat16 || type == float64;
}

bool is_signed(DataType integer) {
  using enum DataType;
  return integer == int8 || integer == int16 || integer == int32 || integer == int64;
}

Type holder_of(DataType type) { return facts_of(type).holder; }
std::size_t bytes_of(DataType type) { return facts_of(type).bytes; }

DataType data_type_of(Type holder) {
  return holder == Type::float32 ? DataType::float32
         : holder == Type::int64 ? DataType::int64
                                 : DataType::boolean;
}

Tensor wrap(Tensor x, DataType type) {
  if (x.type() != Type::int64 || holder_of(type) != Type::int64 || type == DataType::int64)
    return x;
  const int bits = 8 * static_cast<int>(bytes_of(type));
  // The product drops the high bits, and the quotient brings the others back with their sign.
  const Tensor shift = like(x, std::ldexp(1, 64 - bits));
  if (is_signed(type)) return x * shift / shift;
  const Tensor middle = like(x, std::ldexp(1, bits - 1));
  return (x - middle) * shift / shift + middle;
}

Tensor round_to(Tensor x, DataType type) {
  if (type != DataType::float16 && type != DataType::bfloat16) return x;
  // Veltkamp's splitting: the roundings of this product and these differences drop the low bits.
  const auto shorten = [](Tensor v, int bits) {
    const Tensor large = v * like(v, std::ldexp(1, bits) + 1);
    return large - (large - v);
  };
  const auto is_below = [size = tensors::apply(FormulaOp::abs, {x})](double limit) {
    return size < like(size, limit);
  };
  const Tensor infinite = x * like(x, INFINITY);
  if (type == DataType::bfloat16) {
    const Tensor scale = select(is_below(1), like(x, 1), like(x, 0x1p32));
    return select(is_below(INFINITY), shorten(x / scale, 16) * scale, infinite);
  }
  const Tensor subnormal =
      tensors::apply(FormulaOp::round, {x * like(x, 0x1p24)}) * like(x, 0x1p-24);
  return select(is_below(0x1p-14), subnormal, select(is_below(65520), shorten(x, 13), infinite));
}

tensors::Values decode(std::string_view raw, DataType type) {
  switch (type) {
    case DataType::float32: return {read<float, float>(raw)};
    case DataType::float16: return {read<std::uint16_t, float>(raw, from_float16)};
    case DataType::bfloat16: return {read<std::uint16_t, float>(raw, from_bfloat16)};
    case DataType::float64: return {read<double, float>(raw)};
    case DataType::boolean: return {read<char, float>(raw, [](char c) { return c != 0; })};
    case DataType::uint8: return {.integers = read<std::uint8_t, Index>(raw)};
    case DataType::int8: return {.integers = read<std::uint8_t, Index>(raw, from_int8)};
    case DataType::uint16: return {.integers = read<std::uint16_t, Index>(raw)};
    case DataType::int16: return {.integers = read<std::int16_t, Index>(raw)};
    case DataType::uint32: return {.integers = read<std::uint32_t, Index>(raw)};
    case DataType::int32: return {.integers = read<std::int32_t, Index>(raw)};
    default: return {.integers = read<Index, Index>(raw)};
  }
}

}  // namespace turnpike::detail::formats::onnx
