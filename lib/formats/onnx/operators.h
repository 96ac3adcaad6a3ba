// The table from operator to translation. Each kind of operator has its part in a file of its own.
#pragma once

#include "formats/onnx/node.h"

namespace turnpike::detail::formats::onnx {

// A value for each output. Those at the end that the node does not want may be left out.
struct Results {
  Results() = default;
  Results(Tensor only) : values{only} {}
  Results(const Value& only) : values{only} {}
  Results(std::initializer_list<Value> all) : values(all) {}

  std::vector<Value> values;
};

// A function, or a lambda that captures nothing and returns what converts to Results.
struct Translation {
  constexpr Translation(Results (*function)(const Node&)) : call(function) {}
  template <std::default_initializable Lambda>
  requires std::is_class_v<Lambda>
  constexpr Translation(Lambda /*lambda*/)
      : call([](const Node& n) -> Results { return Lambda{}(n); }) {}

  Results (*call)(const Node&);
};

struct Operator {
  static constexpr int kAny = 1 << 30;

  std::string_view name;
  int most_inputs;
  std::string_view attributes;  // all that it knows, between spaces
  Translation translate;
  Index since = 1;  // before this opset it meant something else
};

using Operators = std::span<const Operator>;

Operators formula_operators();
Operators layer_operators();
Operators load_time_operators();
Operators moving_operators();
Operators normalizing_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators signal_operators();

// Null if it is not supported.
const Operator* find_operator(const NodeProto& node);
// With its domain, unless that is ONNX's own.
std::string operator_name(const NodeProto& node);
// Fails on an input, an attribute or an opset that the translation would overlook.
void check_form(const Operator& op, const NodeProto& node, Index opset);
// Fails with one message for all of these nodes, whose operators are not supported.
[[noreturn]] void refuse_operators(std::span<const NodeProto* const> nodes, bool has_functions);

}  // namespace turnpike::detail::formats::onnx
