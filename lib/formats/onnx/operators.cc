#include "formats/onnx/operators.h"

#include <algorithm>
#include <set>

#include "formats/onnx/messages.h"

namespace turnpike::detail::formats::onnx {
namespace {

bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

bool is_quantised(const NodeProto* node) {
  const auto has = [&](std::string_view part) { return node->op.find(part) != node->op.npos; };
  return has("uantize") || has("QLinear") || has("Integer") || has("NBits") || has("QGemm");
}

}  // namespace

const Operator* find_operator(const NodeProto& node) {
  if (!node.domain.empty()) return nullptr;
  // The usual ones come first.
  for (const auto kind : {load_time_operators, moving_operators, formula_operators, layer_operators,
                          normalizing_operators, reduction_operators, recurrent_operators,
                          resize_operators, signal_operators}) {
    for (const Operator& op : kind())
      if (op.name == node.op) return &op;
  }
  return nullptr;
}

std::string operator_name(const NodeProto& node) {
  return std::string(node.domain).append(node.domain.empty() ? "" : ".").append(node.op);
}

void check_form(const Operator& op, const NodeProto& node, Index opset) {
  if (opset < op.since)
    fail(ErrorCode::unsupported, {"got opset ", opset, ", expected ", op.since, " or later"});
  for (auto a = node.attributes.begin(); a != node.attributes.end(); ++a) {
    if (!has_word(op.attributes, a->name)) {
      fail(ErrorCode::unsupported, {"the attribute ", in_quotes(a->name).c_str(), " of opset ",
                                    opset, " is not supported"});
    }
    require(std::ranges::find(node.attributes, a->name, &AttributeProto::name) == a,
            {"got the attribute ", a->name, " twice"});
  }
  require(std::ssize(node.inputs) <= op.most_inputs,
          {"got ", node.inputs.size(), " inputs, expected at most ", op.most_inputs});
}

void refuse_operators(std::span<const NodeProto* const> nodes, bool has_functions) {
  std::set<std::string> names;
  for (const NodeProto* node : nodes) names.insert(printable(operator_name(*node)));
  std::string message;
  if (std::ranges::any_of(nodes, is_quantised)) {
    message =
        "the model is quantised: use its float original with f16 storage, which is faster here; ";
  } else if (has_functions) {
    message = "the model has functions of its own: inline them with onnx.inliner; ";
  }
  message += names.size() == 1 ? "unsupported operator: " : "unsupported operators: ";
  std::size_t left = names.size();
  const auto more = [](std::size_t count) {
    return count == 0 ? "" : " and " + std::to_string(count) + " more";
  };
  for (const std::string& name : names) {
    const std::string item = (left == names.size() ? "" : ", ") + name;
    if (message.size() + item.size() + more(left - 1).size() > Status::max_message_length) break;
    message += item;
    --left;
  }
  fail(ErrorCode::unsupported, {message.c_str(), more(left).c_str()});
}

}  // namespace turnpike::detail::formats::onnx
