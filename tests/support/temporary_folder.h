// A folder that is removed with all that is in it.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace test {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    do {
      path = std::filesystem::temp_directory_path() /
             ("turnpike-" + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  [[nodiscard]] std::filesystem::path write(const std::filesystem::path& name,
                                            std::string_view text) const {
    REQUIRE((std::ofstream(path / name, std::ios::binary) << text).good());
    return path / name;
  }

  std::filesystem::path path;
};

}  // namespace test
