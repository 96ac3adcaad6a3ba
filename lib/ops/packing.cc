#include "ops/packing.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/validation.h"

namespace turnpike::detail {
namespace {

// value / 2^shift, to nearest, with ties to even.
std::uint32_t shift_rounded(std::uint32_t value, int shift) {
  return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1U)) >> shift;
}

std::uint16_t to_bf16(float value) {
  return static_cast<std::uint16_t>(
      std::isnan(value) ? 0x7FC0 : shift_rounded(std::bit_cast<std::uint32_t>(value), 16));
}

// For a finite value that does not overflow.
std::uint16_t to_f16(float value) {
  constexpr int kBiasGap = 127 - 15;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const int exponent = static_cast<int>(magnitude >> 23) - kBiasGap;
  std::uint32_t half = 0;
  if (exponent >= 1) {
    half = shift_rounded(magnitude - (kBiasGap << 23), 13);
  } else if (exponent >= -10) {
    half = shift_rounded((magnitude & 0x7FFFFFU) | 0x800000U, 14 - exponent);
  }
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | half);
}

// Older Highway releases widen f16 in software, and get infinities and NaN wrong.
void check_range(std::string_view what, float weight, WeightStorage storage) {
  constexpr float kF16Overflow = 65520;
  if (storage == WeightStorage::f16) {
    require(std::abs(weight) < kF16Overflow,
            {what, ": got ", weight, ", which does not fit f16 (at most 65504)"});
  } else {
    require(!std::isfinite(weight) || std::isfinite(as_stored(weight, storage)),
            {what, ": got ", weight, ", which does not fit bf16"});
  }
}

template <typename Stored, typename Convert>
void fill(const Matrix& matrix, const std::function<Column(Index)>& source, void* memory,
          const Convert& convert) {
  // A block of rows takes a whole cache line from each column, whichever way the source lies.
  constexpr Index kRowsPerBlock = kCacheLine / kFloatBytes;
  std::array<Column, kMaxPanelVectors * kMaxLanes> columns;
  std::array<Index, kMaxPanelVectors * kMaxLanes> places;
  for (Index panel = 0; panel < matrix.panels(); ++panel) {
    char* const out = static_cast<char*>(memory) + panel * matrix.panel_bytes();
    const Index width = Index{matrix.vectors_in(panel)} * matrix.lanes;
    for (Index j = 0; j < width; ++j) {
      const Index v = j / matrix.lanes;
      columns[j] = source(panel * matrix.panel_vectors * matrix.lanes + j);
      places[j] = is_paired(matrix.storage, matrix.lanes, v, matrix.vectors_in(panel))
                      ? (v / 2 * matrix.lanes + j % matrix.lanes) * 2 + v % 2
                      : j;
    }
    for (Index first = 0; first < matrix.depth; first += kRowsPerBlock) {
      const Index end = std::min(first + kRowsPerBlock, matrix.depth);
      for (Index j = 0; j < width; ++j) {
        const Column column = columns[j];
        const Index place = places[j];
        for (Index k = first; column.values != nullptr && k < end; ++k) {
          const Stored value = convert(column.values[k * column.stride]);
          std::memcpy(out + (k * width + place) * sizeof value, &value, sizeof value);
        }
      }
    }
  }
}

}  // namespace

float as_stored(float weight, WeightStorage storage) {
  if (storage == WeightStorage::f32) return weight;
  if (storage == WeightStorage::bf16)
    return std::bit_cast<float>(std::uint32_t{to_bf16(weight)} << 16);
  const int half = to_f16(weight) & 0x7FFF;
  const int exponent = half >> 10;
  const int mantissa = (half & 0x3FF) | (exponent != 0 ? 0x400 : 0);
  return std::copysign(std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - 25),
                       weight);
}

Matrix matrix_for(VectorUnit unit, Index depth, Index vectors, int gates, WeightStorage storage) {
  // With 16 registers, 4 x 3 reads a quarter fewer weights per product than 3 x 4. That counts for
  // less than a narrow last panel does, if there are few panels and each stays in L1.
  const bool fours_fit = vectors % 4 == 0 && vectors % 3 != 0 && vectors < 32 &&
                         depth * 4 * unit.lanes * kFloatBytes <= 32 * 1024;
  const int widest = unit.registers > 16 || fours_fit ? kMaxPanelVectors : 3;
  return {depth, vectors, unit.lanes, std::max(1, widest / gates) * gates, storage};
}

PackedMatrix pack(std::string_view what, const Matrix& matrix,
                  const std::function<Column(Index)>& source) {
  const Index values = checked_count(what, {matrix.depth, matrix.columns()});
  PackedMatrix packed = {matrix,
                         AlignedBuffer(ceil_div(values * matrix.value_bytes(), kFloatBytes)),
                         AlignedBuffer(checked_count(what, {matrix.columns()}))};
  if (values == 0) return packed;
  if (matrix.storage == WeightStorage::f32) {
    fill<float>(matrix, source, packed.weights.data(), [](float weight) { return weight; });
  } else {
    fill<std::uint16_t>(matrix, source, packed.weights.data(), [&](float weight) {
      if (!(std::abs(weight) <= 65504)) check_range(what, weight, matrix.storage);
      return matrix.storage == WeightStorage::f16 ? to_f16(weight) : to_bf16(weight);
    });
  }
  return packed;
}

}  // namespace turnpike::detail
