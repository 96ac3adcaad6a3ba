// What the command prints. Names come from files, so nothing reaches a terminal unescaped.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <string>
#include <string_view>

using Json = nlohmann::ordered_json;

// One line of valid UTF-8, with escapes such as \u001b in the place of control characters.
std::string printable(std::string_view text);

// The fewest digits that give the value back, as in "44100" and "0.5".
std::string number(double value);
// "1 knob", "2 knobs"
std::string counted(std::size_t count, const std::string& noun);

// To standard output, in ASCII.
void print_json(const Json& value);
// To standard error, after the command's name.
void complain(std::string_view message);
