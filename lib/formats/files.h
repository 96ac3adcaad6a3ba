// The bytes of a model, for every reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace turnpike::detail::formats {

// Text takes longer to read, and a JSON model of this size could never play in real time.
inline constexpr std::size_t kLargestOnnxFile = std::size_t{1} << 28;
inline constexpr std::size_t kLargestJsonFile = std::size_t{1} << 26;

// Both fail past `most` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t most);
std::string_view as_text(std::span<const std::byte> bytes, std::size_t most);

}  // namespace turnpike::detail::formats
