#include "formats/files.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "formats/json.h"
#include "runtime/errors.h"

namespace turnpike::detail::formats {
namespace {

void check_file_size(std::uintmax_t bytes, std::size_t most) {
  if (bytes > most) fail(ErrorCode::limit_exceeded, {"the file has more than ", most, " bytes"});
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::size_t most) {
  // A pipe has no size, and comes in pieces.
  constexpr std::size_t kPiece = 65536;
  std::size_t piece = kPiece;
  std::error_code has_no_size;
  if (const std::uintmax_t size = file_size(path, has_no_size); !has_no_size) {
    check_file_size(size, most);
    piece = static_cast<std::size_t>(size) + 1;  // so that the same read finds the end
  }
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (; file; piece = kPiece) {
    const std::size_t done = text.size();
    text.resize(done + piece);
    file.read(&text[done], static_cast<std::streamsize>(piece));
    text.resize(done + static_cast<std::size_t>(file.gcount()));
    check_file_size(text.size(), most);
  }
  if (file.eof()) return text;
  const std::string cause = std::generic_category().message(errno);
  const std::u8string name = path.u8string();
  const JsonTree as_json = {JsonTree::Type::string, 0, {name.begin(), name.end()}};
  fail(ErrorCode::unreadable,
       {"cannot read the file (", cause.c_str(), "): ", to_json(as_json).c_str()});
}

std::string_view as_text(std::span<const std::byte> bytes, std::size_t most) {
  require(bytes.data() != nullptr || bytes.empty(),
          {"bytes: got null, expected ", bytes.size(), " bytes"});
  check_file_size(bytes.size(), most);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace turnpike::detail::formats
