#include "ops/packing.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "contract/tuning.h"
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
void fill(const WeightSource& source, const Matrix& matrix, std::span<const Index> depths,
          int skipped, void* memory, const Convert& convert) {
  // A block of rows takes a whole cache line from each column, whichever way the source lies.
  constexpr Index kRowsPerBlock = kCacheLine / kFloatBytes;
  std::array<Column, Tuning::kMostPanelVectors * kMaxLanes> columns;
  std::array<Index, columns.size()> places;
  const Index* const places_along = source.places.empty() ? nullptr : source.places.data();
  for (Index panel = 0; panel < matrix.panels(); ++panel) {
    char* const out = static_cast<char*>(memory) + panel * matrix.panel_bytes();
    const Index width = Index{matrix.vectors_in(panel)} * matrix.lanes;
    for (Index j = 0; j < width; ++j) {
      const Index v = j / matrix.lanes;
      columns[j] = source.column((panel * matrix.panel_vectors * matrix.lanes + j) / matrix.fold);
      places[j] = is_paired(matrix.storage, matrix.lanes, v, matrix.vectors_in(panel))
                      ? (v / 2 * matrix.lanes + j % matrix.lanes) * 2 + v % 2
                      : j;
    }
    for (Index first = 0; first < matrix.depth; first += kRowsPerBlock) {
      for (Index j = 0; j < width; ++j) {
        const Column column = columns[j];
        const Index place = places[j];
        const Index within = j & (matrix.fold - 1);
        const Index end =
            std::min(first + kRowsPerBlock, matrix.depth - (within < skipped ? 1 : 0));
        for (Index k = first; column.values != nullptr && k < end; ++k) {
          const Index depth = depths[k] + within;
          const Stored value = convert(
              column
                  .values[(places_along == nullptr ? depth : places_along[depth]) * column.stride]);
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

void pack(const WeightSource& source, const Matrix& matrix, std::span<const Index> depths,
          int skipped, void* memory) {
  const WeightStorage precision = source.precision;
  const auto checked = [&](float weight) {
    if (!(std::abs(weight) <= 65504)) check_range(source.name, weight, precision);
    return weight;
  };
  if (precision == WeightStorage::f32) {
    fill<float>(source, matrix, depths, skipped, memory, [](float weight) { return weight; });
  } else if (matrix.storage == WeightStorage::f32) {
    fill<float>(source, matrix, depths, skipped, memory,
                [&](float weight) { return as_stored(checked(weight), precision); });
  } else {
    fill<std::uint16_t>(source, matrix, depths, skipped, memory, [&](float weight) {
      return precision == WeightStorage::f16 ? to_f16(checked(weight)) : to_bf16(checked(weight));
    });
  }
}

}  // namespace turnpike::detail
