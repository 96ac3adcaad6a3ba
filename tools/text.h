// What the command prints. Names come from files, so nothing reaches a terminal unescaped.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

using Json = nlohmann::ordered_json;

// With U+FFFD in the place of whatever is not UTF-8.
std::string valid_utf8(std::string_view text);
// One line of valid UTF-8, with escapes such as \u001b in the place of control characters.
std::string printable(std::string_view text);

// The fewest digits that give the value back, as in "44100" and "0.5".
std::string number(double value);
// "1 knob", "2 knobs"
std::string counted(std::size_t count, const std::string& noun);
std::string joined(const std::vector<std::string>& words, std::string_view separator);

// A line of a report: two columns, or nothing if the value is empty.
void print_row(std::string_view label, std::string_view value);
// To standard output, in ASCII.
void print_json(const Json& value);
// To standard error, after the command's name.
void complain(std::string_view message);
