// turnpike info, for ONNX: what a file holds, what it still needs, and its steps.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

#include "commands.h"
#include "network_options.h"
#include "text.h"

namespace tp = turnpike;

namespace {

struct NetworkReport {
  tp::Result<tp::Network> network;
  tp::NetworkInfo info;  // the network's, or else what the file declares
  std::vector<std::string> needs = {};
  std::vector<std::string> unsupported = {};
  std::vector<std::string> suggestions = {};
};

NetworkReport examine(const ModelFile& file) {
  const tp::NetworkInfo declared = inspect_network(file);
  check_names(declared, file.network);
  NetworkReport report = {file.try_load<tp::Network>(file.network), declared};
  report.suggestions = likely_carries(declared, file.network);
  if (report.network) {
    report.info = report.network->info();
    return report;
  }
  report.needs = missing_options(declared, file.network, report.network.error());
  for (const std::string& option : likely_constants(declared, file.network)) {
    if (std::ranges::count(report.needs, option) == 0) report.suggestions.push_back(option);
  }
  for (const tp::NetworkInfo::Operator& op : declared.operators) {
    if (!op.is_supported) report.unsupported.push_back(op.name);
  }
  // With nothing left to ask for, the file or the options are at fault.
  if (report.needs.empty() && report.unsupported.empty()) file.refuse(report.network.error());
  return report;
}

const char* name_of(tp::ElementType type) {
  using enum tp::ElementType;
  return type == float32 ? "float32" : type == int64 ? "int64" : "bool";
}

Json as_array(const std::vector<tp::TensorInfo>& tensors) {
  Json array = Json::array();
  for (const tp::TensorInfo& tensor : tensors) {
    array.push_back({{"name", tensor.name},
                     {"type", name_of(tensor.type)},
                     {"shape", tensor.has_shape ? Json(tensor.shape) : Json()},
                     {"axis_names", tensor.axis_names}});
  }
  return array;
}

Json as_object(const NetworkReport& report) {
  const tp::NetworkInfo& info = report.info;
  const tp::Result<tp::Network>& network = report.network;
  Json operators = Json::array();
  for (const tp::NetworkInfo::Operator& op : info.operators)
    operators.push_back(
        {{"name", op.name}, {"count", op.count}, {"is_supported", op.is_supported}});
  Json metadata = Json::object();
  for (const auto& [key, value] : info.metadata) metadata[key] = value;
  return {
      {"format", "ONNX"},
      {"producer", info.producer},
      {"opset", info.opset},
      {"weights", info.weights},
      {"inputs", as_array(info.inputs)},
      {"outputs", as_array(info.outputs)},
      {"carried", as_array(info.carried)},
      {"operators", operators},
      {"metadata", metadata},
      {"refusal", network ? Json() : Json(network.error().message())},
      {"needs", report.needs},
      {"suggestions", report.suggestions},
      {"backend", network ? Json(tp::name(network->backend())) : Json()},
      {"isa", network ? Json(tp::name(network->isa())) : Json()},
      {"steps", info.steps},
  };
}

// An open axis shows its name, or "?".
std::string shape_of(const tp::TensorInfo& tensor) {
  if (!tensor.has_shape) return "of any shape";
  std::vector<std::string> axes;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const bool has_name = axis < tensor.axis_names.size() && !tensor.axis_names[axis].empty();
    axes.push_back(tensor.shape[axis] >= 0 ? std::to_string(tensor.shape[axis])
                   : has_name              ? tensor.axis_names[axis]
                                           : "?");
  }
  return "[" + joined(axes, ", ") + "]";
}

void print_tensors(const char* heading, const std::vector<tp::TensorInfo>& tensors) {
  if (!tensors.empty()) std::printf("\n%s\n", heading);
  for (const tp::TensorInfo& tensor : tensors)
    print_row("  " + tensor.name, name_of(tensor.type) + (" " + shape_of(tensor)));
}

void print_lines(const char* heading, const std::vector<std::string>& lines) {
  if (!lines.empty()) std::printf("\n%s\n", heading);
  for (const std::string& line : lines) std::printf("  %s\n", printable(line).c_str());
}

void print_text(const NetworkReport& report) {
  const tp::NetworkInfo& info = report.info;
  const tp::Result<tp::Network>& network = report.network;
  print_row("Format", "ONNX, opset " + std::to_string(info.opset));
  print_row("Producer", info.producer);
  print_row("Weights", std::to_string(info.weights));
  if (network)
    print_row("Backend",
              std::string(tp::name(network->backend())) + ", " + tp::name(network->isa()));
  print_tensors("Inputs", info.inputs);
  print_tensors("Outputs", info.outputs);
  print_tensors("Carried", info.carried);
  if (!network) print_lines("It does not load", {network.error().message()});
  print_lines("Unsupported operators", report.unsupported);
  print_lines("Still needed", report.needs);
  print_lines("Perhaps also", report.suggestions);

  if (!info.metadata.empty()) std::puts("\nMetadata");
  for (const auto& [key, value] : info.metadata) print_row("  " + key, value);
  if (!info.operators.empty()) std::puts("\nOperators");
  for (const tp::NetworkInfo::Operator& op : info.operators)
    print_row("  " + op.name, std::to_string(op.count) + (op.is_supported ? "" : ", unsupported"));
  if (!info.steps.empty()) std::puts("\nSteps");
  for (std::size_t i = 0; i < info.steps.size(); ++i)
    std::printf("%4zu  %s\n", i + 1, printable(info.steps[i]).c_str());
}

}  // namespace

void describe_network(const ModelFile& file, bool as_json) {
  const NetworkReport report = examine(file);
  if (as_json) {
    print_json(as_object(report));
  } else {
    print_text(report);
  }
}
