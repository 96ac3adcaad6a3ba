#include "network_options.h"

#include <cctype>
#include <charconv>
#include <set>
#include <stdexcept>

#include "tensors.h"
#include "text.h"

namespace tp = turnpike;
using Carry = tp::NetworkDesc::Carry;
using Sizes = std::vector<std::int64_t>;

namespace {

[[noreturn]] void refuse(const std::string& word, const char* expected) {
  throw std::invalid_argument("got \"" + word + "\", expected " + expected);
}

// The name, and the numbers. Only the name can hold another "=".
template <typename Number>
std::pair<std::string, std::vector<Number>> parse_list(const std::string& word,
                                                       std::string_view separators,
                                                       const char* expected) {
  const std::size_t equals = word.rfind('=');
  if (equals == 0 || equals == std::string::npos) refuse(word, expected);
  std::vector<Number> numbers;
  const char* const end = word.data() + word.size();
  for (const char* next = &word[equals]; equals + 1 < word.size() && next != end;) {
    const auto [past, problem] = std::from_chars(next + 1, end, numbers.emplace_back());
    if (problem != std::errc() || (past != end && separators.find(*past) == std::string_view::npos))
      refuse(word, expected);
    next = past;
  }
  return {word.substr(0, equals), numbers};
}

// As a shell takes it. A name from a file may be pasted from a report.
std::string option(const char* name, const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_.:/=-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return name + (" " + word);
  std::string text = name + std::string(" '");
  for (const char c : word) text += c == '\'' ? "'\\''" : std::string(1, c);
  return text + "'";
}

std::string axis_name(const tp::TensorInfo& tensor, std::size_t axis) {
  return axis < tensor.axis_names.size() ? tensor.axis_names[axis] : "";
}

// With all the sizes that loading works out, as docs/networks.md lists them.
tp::TensorInfo with_implied_sizes(const tp::TensorInfo& tensor, const tp::NetworkInfo& declared,
                                  tp::NetworkDesc desc) {
  for (const tp::TensorInfo& other : declared.inputs) {
    const Sizes shape = with_given_sizes(other, desc).shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::string name = axis_name(other, axis);
      if (shape[axis] >= 0 && !name.empty() && find_named(declared.inputs, name) == nullptr)
        desc.shapes.push_back({name, {shape[axis]}});
    }
  }
  tp::TensorInfo input = with_given_sizes(tensor, desc);
  if (const Carry* carry = find_named(desc.carry, input.name, &Carry::input)) {
    const Sizes& known = find_named(declared.outputs, carry->output)->shape;
    for (std::size_t axis = 0; axis < known.size() && known.size() == input.shape.size(); ++axis)
      input.shape[axis] = input.shape[axis] < 0 ? known[axis] : input.shape[axis];
  }
  return input;
}

std::vector<std::string> missing_shapes(const tp::NetworkInfo& declared,
                                        const tp::NetworkDesc& desc) {
  std::vector<std::string> options;
  std::set<std::string> axes;
  for (const tp::TensorInfo& tensor : declared.inputs) {
    const tp::TensorInfo input = with_implied_sizes(tensor, declared, desc);
    // The number of a constant's values tells the size of one axis.
    if (find_named(desc.constants, input.name) != nullptr &&
        std::ranges::count(input.shape, -1) < 2)
      continue;
    std::vector<std::string> sizes;
    std::vector<std::string> open_axes;
    for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
      sizes.push_back(input.shape[axis] < 0 ? "N" : std::to_string(input.shape[axis]));
      if (input.shape[axis] < 0) open_axes.push_back(axis_name(input, axis));
    }
    const auto is_unusable = [&](const std::string& axis) {
      return axis.empty() || find_named(declared.inputs, axis) != nullptr;
    };
    if (!input.has_shape) {
      options.push_back(option("--shape", input.name + "=SIZES"));
    } else if (std::ranges::any_of(open_axes, is_unusable)) {
      options.push_back(option("--shape", input.name + "=" + joined(sizes, "x")));
    } else {
      for (const std::string& axis : open_axes) {
        if (axes.insert(axis).second) options.push_back(option("--shape", axis + "=N"));
      }
    }
  }
  return options;
}

bool could_feed(const tp::TensorInfo& output, const tp::TensorInfo& input) {
  const auto agree = [](std::int64_t a, std::int64_t b) { return a == b || a < 0 || b < 0; };
  return output.type == input.type && !input.shape.empty() &&
         std::ranges::equal(output.shape, input.shape, agree);
}

}  // namespace

tp::NetworkDesc::Shape parse_shape(const std::string& word) {
  constexpr const char* kExpected = "a name and sizes, as in input=1x576 or batch=4";
  auto [name, sizes] = parse_list<std::int64_t>(word, "x,", kExpected);
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
    refuse(word, kExpected);
  return {std::move(name), std::move(sizes)};
}

tp::NetworkDesc::Constant parse_constant(const std::string& word) {
  constexpr const char* kExpected = "a name and numbers, as in sr=16000 or scale=1,0.5";
  if (word.ends_with("=true") || word.ends_with("=false"))
    return {word.substr(0, word.rfind('=')), word.ends_with("=true") ? 1.0 : 0.0};
  auto [name, values] = parse_list<double>(word, ",", kExpected);
  if (values.empty()) refuse(word, kExpected);
  return {std::move(name), std::move(values)};
}

Carry parse_carry(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == word.size())
    refuse(word, "an output and an input, as in h_out=h");
  return {word.substr(0, equals), word.substr(equals + 1)};
}

tp::TensorInfo with_given_sizes(tp::TensorInfo input, const tp::NetworkDesc& desc) {
  if (const auto* whole = find_named(desc.shapes, input.name)) {
    input.shape = whole->sizes;
    input.has_shape = true;
  }
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    const auto* named = find_named(desc.shapes, axis_name(input, axis));
    if (input.shape[axis] < 0 && named != nullptr && named->sizes.size() == 1)
      input.shape[axis] = named->sizes[0];
  }
  return input;
}

bool is_open(const tp::TensorInfo& tensor) {
  return !tensor.has_shape || std::ranges::count(tensor.shape, -1) > 0;
}

void check_names(const tp::NetworkInfo& declared, const tp::NetworkDesc& desc) {
  std::set<std::string> inputs;
  std::set<std::string> outputs;
  std::set<std::string> inputs_and_axes;
  for (const tp::TensorInfo& input : declared.inputs) {
    inputs.insert(input.name);
    inputs_and_axes.insert(input.name);
    inputs_and_axes.insert(input.axis_names.begin(), input.axis_names.end());
  }
  inputs_and_axes.erase("");
  for (const tp::TensorInfo& output : declared.outputs) outputs.insert(output.name);
  const auto check = [](const char* flag, const std::string& name, const std::string& what,
                        const std::set<std::string>& known) {
    if (known.contains(name)) return;
    throw std::runtime_error(
        flag + (": the model has no " + what) + " \"" + name + "\"" +
        (known.empty() ? "" : ", only " + joined({known.begin(), known.end()}, ", ")));
  };
  for (const auto& shape : desc.shapes)
    check("--shape", shape.name, "input or axis", inputs_and_axes);
  for (const auto& constant : desc.constants) check("--constant", constant.name, "input", inputs);
  for (const Carry& carry : desc.carry) {
    check("--carry", carry.output, "output", outputs);
    check("--carry", carry.input, "input", inputs);
  }
}

std::vector<std::string> missing_options(const tp::NetworkInfo& declared,
                                         const tp::NetworkDesc& desc, const tp::Status& refusal) {
  std::vector<std::string> options = missing_shapes(declared, desc);
  // Only loading can tell whether a shape or a branch depends on an input.
  const std::string_view message = refusal.message();
  for (const tp::TensorInfo& input : declared.inputs) {
    if (message.find("constant") != std::string_view::npos &&
        message.find('"' + input.name + '"') != std::string_view::npos &&
        find_named(desc.constants, input.name) == nullptr)
      options.push_back(option("--constant", input.name + "=VALUE"));
  }
  return options;
}

std::vector<std::string> likely_constants(const tp::NetworkInfo& declared,
                                          const tp::NetworkDesc& desc) {
  std::vector<std::string> options;
  if (find_named(declared.operators, "If") == nullptr) return options;
  for (const tp::TensorInfo& input : declared.inputs) {
    if (input.type != tp::ElementType::float32 && input.size == 1 &&
        find_named(desc.constants, input.name) == nullptr)
      options.push_back(option("--constant", input.name + "=VALUE"));
  }
  return options;
}

std::vector<std::string> likely_carries(const tp::NetworkInfo& declared,
                                        const tp::NetworkDesc& desc) {
  std::vector<Carry> carries = desc.carry;
  std::vector<std::string> options;
  // The first input and the first output are the signal. Among the others, names that match go
  // first, and then the order decides.
  for (const bool by_name : {true, false}) {
    for (std::size_t i = 1; i < declared.inputs.size(); ++i) {
      const tp::TensorInfo& input = declared.inputs[i];
      if (find_named(carries, input.name, &Carry::input) != nullptr ||
          find_named(desc.constants, input.name) != nullptr)
        continue;
      for (std::size_t o = 1; o < declared.outputs.size(); ++o) {
        const tp::TensorInfo& output = declared.outputs[o];
        if (!could_feed(output, input) || (by_name && !output.name.starts_with(input.name)) ||
            find_named(carries, output.name, &Carry::output) != nullptr)
          continue;
        carries.push_back({output.name, input.name});
        options.push_back(option("--carry", output.name + "=" + input.name));
        break;
      }
    }
  }
  return options;
}
