// The bytes of a model, for every reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace turnpike::detail::formats {

inline constexpr std::size_t kLargestFile = std::size_t{1} << 28;

// Both fail past kLargestFile.
std::string read_file(const std::filesystem::path& path);
std::string_view as_text(std::span<const std::byte> bytes);

}  // namespace turnpike::detail::formats
