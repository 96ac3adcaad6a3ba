#include "graph/tensors/ports.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "graph/tensors/names.h"
#include "runtime/validation.h"

namespace turnpike::detail::tensors {
namespace {

constexpr Index kOpen = -1;

using Tensors = std::vector<TensorInfo>;

std::string_view axis_name(const TensorInfo& tensor, std::size_t axis) {
  return axis < tensor.axis_names.size() ? tensor.axis_names[axis] : std::string_view();
}

// As in "[batch, 576]".
std::string declared(const TensorInfo& tensor) {
  std::string text = "[";
  for (std::size_t a = 0; a < tensor.shape.size(); ++a) {
    const std::string_view name = axis_name(tensor, a);
    text.append(a > 0 ? ", " : "")
        .append(tensor.shape[a] != kOpen ? std::to_string(tensor.shape[a])
                : name.empty()           ? "?"
                                         : in_quotes(name));
  }
  return text + "]";
}

class Names {
 public:
  Names(const Tensors& tensors, const char* what) : tensors_(tensors), what_(what) {
    for (std::size_t i = 0; i < tensors.size(); ++i) numbers_.emplace(tensors[i].name, i);
  }

  [[nodiscard]] bool has(std::string_view name) const { return numbers_.contains(name); }
  [[nodiscard]] std::size_t find(const char* field, std::string_view name,
                                 const char* or_else = "") const {
    if (has(name)) return numbers_.at(name);
    std::string all;
    for (std::size_t i = 0; i < tensors_.size() && all.size() < Status::max_message_length; ++i)
      all.append(i > 0 ? ", " : "").append(in_quotes(tensors_[i].name));
    fail(ErrorCode::invalid_argument,
         {field, ": got ", in_quotes(name).c_str(), ", expected ", or_else, "one of the ", what_,
          ": ", all.empty() ? "there are none" : all.c_str()});
  }

 private:
  const Tensors& tensors_;
  const char* what_;
  std::map<std::string_view, std::size_t> numbers_;
};

void once(std::set<std::string_view>& seen, const char* field, std::string_view name) {
  if (!seen.insert(name).second)
    fail(ErrorCode::invalid_argument, {field, ": got ", in_quotes(name).c_str(), " twice"});
}

// The sizes of the named axes. One that the shapes of inputs disagree about stays open.
using AxisSizes = std::map<std::string_view, Index>;

void give_shape(TensorInfo& input, const Shape& sizes, const AxisSizes& given, AxisSizes& implied) {
  bool fits = !input.has_shape || sizes.size() == input.shape.size();
  for (std::size_t a = 0; fits && a < input.shape.size(); ++a) {
    Index& size = input.shape[a];
    const std::string_view name = axis_name(input, a);
    if (size == kOpen && given.contains(name)) size = given.at(name);
    fits = size == kOpen || size == sizes[a];
    if (name.empty()) continue;
    Index& known = implied.try_emplace(name, sizes[a]).first->second;
    if (known != sizes[a]) known = kOpen;
  }
  if (!fits) {
    fail(ErrorCode::invalid_argument,
         {"shapes: got ", to_text(sizes).c_str(), " for ", in_quotes(input.name).c_str(),
          ", expected ", declared(input).c_str()});
  }
  input.shape = sizes;
  input.has_shape = true;
}

void give_shapes(Tensors& inputs, const Names& names, const NetworkDesc& desc) {
  std::set<std::string_view> axes;
  for (const TensorInfo& input : inputs)
    axes.insert(input.axis_names.begin(), input.axis_names.end());
  axes.erase("");
  std::set<std::string_view> seen;
  AxisSizes given;
  for (const auto& [name, sizes] : desc.shapes) {
    once(seen, "shapes", name);
    if (std::ranges::any_of(sizes, [](Index size) { return size < 0; })) {
      fail(ErrorCode::invalid_argument, {"shapes: got ", to_text(sizes).c_str(), " for ",
                                         in_quotes(name).c_str(), ", expected no negative size"});
    }
    if (names.has(name) || !axes.contains(name)) continue;
    require(sizes.size() == 1, {"shapes: got ", to_text(sizes).c_str(), " for the axis ",
                                in_quotes(name).c_str(), ", expected one size"});
    given[name] = sizes[0];
  }
  AxisSizes implied;
  for (const auto& [name, sizes] : desc.shapes) {
    if (!given.contains(name))
      give_shape(inputs[names.find("shapes", name, "an axis or ")], sizes, given, implied);
  }
  given.merge(implied);
  for (TensorInfo& input : inputs) {
    for (std::size_t a = 0; a < input.shape.size(); ++a) {
      const auto size = given.find(axis_name(input, a));
      if (input.shape[a] == kOpen && size != given.end()) input.shape[a] = size->second;
    }
  }
}

void check_settled(const TensorInfo& input) {
  const std::string name = in_quotes(input.name);
  require(input.has_shape,
          {"the file gives no shape for the input ", name.c_str(), ": give it in `shapes`"});
  const auto open = std::ranges::find(input.shape, kOpen);
  if (open == input.shape.end()) return;
  const auto axis = static_cast<std::size_t>(open - input.shape.begin());
  const bool is_named = !axis_name(input, axis).empty();
  fail(ErrorCode::invalid_argument,
       {"axis ", (is_named ? in_quotes(axis_name(input, axis)) : std::to_string(axis)).c_str(),
        " of the input ", name.c_str(), " is open: give ", is_named ? "its size or " : "",
        "the input's shape in `shapes`; the file has ", declared(input).c_str()});
}

Tensor constant_of(Builder& builder, TensorInfo input, const std::vector<double>& given) {
  const std::string name = in_quotes(input.name);
  const Index count = std::ssize(given);
  if (!input.has_shape && count != 1) input.shape = {count};
  input.has_shape = true;
  // The values can tell the size of one axis.
  if (std::ranges::count(input.shape, kOpen) == 1) {
    Index& open = *std::ranges::find(input.shape, kOpen);
    open = 1;
    open = ceil_div(count, std::max<Index>(1, checked_count_of(input.shape)));
  }
  check_settled(input);
  const Index wanted = checked_count_of(input.shape);
  require(count == 1 || count == wanted,
          {"constants: got ", count, " values for ", name.c_str(),
           wanted == 1 ? ", expected " : ", expected 1 or ", wanted});
  Values values;
  for (const double value : given) {
    if (input.type != Type::int64) {
      values.floats.push_back(static_cast<float>(input.type == Type::boolean ? value != 0 : value));
      continue;
    }
    require(std::abs(value) <= 0x1p53 && value == std::floor(value),
            {"constants: got ", value, " for ", name.c_str(), ", expected an integer up to 2^53"});
    values.integers.push_back(static_cast<Index>(value));
  }
  return expand(builder.constant(input.type, count == 1 ? Shape() : input.shape, std::move(values)),
                input.shape);
}

}  // namespace

Ports translate(const NetworkSource& source, const NetworkDesc& desc, const Options& options) {
  check_enum("storage", desc.storage, WeightStorage::bf16);
  Tensors inputs = source.info.inputs;
  Ports ports = {{}, source.info.outputs, {}, {}};
  const Names input_names(inputs, "inputs");
  const Names output_names(ports.outputs, "outputs");
  give_shapes(inputs, input_names, desc);

  std::set<std::string_view> seen[2];
  std::vector<const std::vector<double>*> constants(inputs.size());
  for (const NetworkDesc::Constant& constant : desc.constants) {
    once(seen[0], "constants", constant.name);
    constants[input_names.find("constants", constant.name)] = &constant.values;
  }
  for (const auto& [output, input] : desc.carry) {
    const Carry carry = {output_names.find("carry", output), input_names.find("carry", input)};
    require(constants[carry.input] == nullptr,
            {"carry: got ", in_quotes(input).c_str(), ", which is a constant too"});
    once(seen[0], "carry", input);
    once(seen[1], "carry", output);
    ports.carried.push_back(carry);
    // The file may know the shape of the output.
    Shape& shape = inputs[carry.input].shape;
    const Shape& known = ports.outputs[carry.output].shape;
    for (std::size_t a = 0; a < shape.size() && shape.size() == known.size(); ++a)
      shape[a] = shape[a] == kOpen ? known[a] : shape[a];
  }

  Builder builder(options);
  std::vector<Tensor> tensors;
  std::vector<std::size_t> numbers;  // among the graph's inputs
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    numbers.push_back(ports.inputs.size());
    if (constants[i] != nullptr) {
      tensors.push_back(constant_of(builder, inputs[i], *constants[i]));
      continue;
    }
    check_settled(inputs[i]);
    tensors.push_back(builder.input(inputs[i].type, inputs[i].shape));
    ports.inputs.push_back(inputs[i]);
  }
  try {
    tensors = source.translate(builder, tensors);
  } catch (const Failure& failure) {
    if (failure.status.code() != ErrorCode::invalid_argument ||
        (desc.shapes.empty() && desc.constants.empty()))
      throw;
    fail(ErrorCode::invalid_argument,
         {failure.what(), "; the sizes or values given for the inputs may not suit this model"});
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    ports.outputs[i].type = tensors[i].type();
    ports.outputs[i].shape = tensors[i].shape();
    ports.outputs[i].has_shape = true;
  }
  for (Tensors* side : {&ports.inputs, &ports.outputs}) {
    for (TensorInfo& tensor : *side) {
      tensor.size = static_cast<std::size_t>(count_of(tensor.shape));
      tensor.axis_names.resize(tensor.shape.size());
    }
  }
  for (Carry& carry : ports.carried) {
    const TensorInfo& from = ports.outputs[carry.output];
    const TensorInfo& to = ports.inputs[carry.input = numbers[carry.input]];
    if (from.type == to.type && from.shape == to.shape) continue;
    fail(ErrorCode::invalid_argument,
         {"carry: the output ", in_quotes(from.name).c_str(), " is ", name_of(from.type), " ",
          to_text(from.shape).c_str(), ", but the input ", in_quotes(to.name).c_str(), " is ",
          name_of(to.type), " ", to_text(to.shape).c_str()});
  }
  ports.graph = std::move(builder).finish(tensors);
  return ports;
}

}  // namespace turnpike::detail::tensors
