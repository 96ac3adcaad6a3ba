#include "formats/onnx/node.h"

#include <algorithm>

#include "formats/onnx/messages.h"

namespace turnpike::detail::formats::onnx {

using AttributeKind = AttributeProto::Kind;
using tensors::to_text;

const Value& Node::value(int input) const {
  if (!has(input)) fail(ErrorCode::invalid_argument, {"input ", input, " is missing"});
  return *inputs_[input];
}

Tensor Node::operator[](int input) const {
  const Value& given = value(input);
  if (given.sequence)
    fail(ErrorCode::invalid_argument, {"input ", input, ": got a sequence, expected a tensor"});
  return given.tensor;
}

std::optional<Tensor> Node::optional(int input) const {
  if (!has(input)) return {};
  return (*this)[input];
}

Tensor Node::ranked(int input, Index least, Index most) const {
  const Tensor x = (*this)[input];
  if (x.rank() >= least && x.rank() <= most) return x;
  const bool is_low = x.rank() < least;
  const char* const bound = is_low ? "at least " : "at most ";
  fail(ErrorCode::invalid_argument,
       {"input ", input, ": got the shape ", to_text(x.shape()).c_str(), ", expected a rank of ",
        least == most ? "" : bound, is_low ? least : most});
}

Tensor Node::scalar(int input) const {
  const Tensor x = (*this)[input];
  require(x.count() == 1, {"input ", input, ": got ", x.count(), " values, expected 1"});
  return reshape(x, {});
}

Tensor Node::known(int input, Name what) const {
  const Tensor x = (*this)[input];
  context_.require_known(x, what);
  return x;
}

const tensors::Values& Node::known_values(int input, Name what, Type type) const {
  const Tensor x = known(input, what);
  require(x.type() == type || x.count() == 0,
          {what, ": got ", tensors::name_of(x.type()), ", expected ", tensors::name_of(type)});
  spend_on_table(x.count());
  return x.values();
}

Index Node::known_integer(int input, Name what) const {
  const Indices values = known_integers(input, what);
  require_count(what, std::ssize(values), 1);
  return values[0];
}

Indices Node::known_integers(int input, Name what) const {
  return known_values(input, what, Type::int64).integers;
}

std::vector<float> Node::known_reals(int input, Name what) const {
  return known_values(input, what, Type::float32).floats;
}

bool Node::has(Name name) const {
  return std::ranges::find(proto_.attributes, name, &AttributeProto::name) !=
         proto_.attributes.end();
}

const AttributeProto* Node::find(Name name, AttributeKind kind) const {
  constexpr const char* kKinds[] = {
      "",        "a float",          "an integer",         "a string",         "a tensor",
      "a graph", "a list of floats", "a list of integers", "a list of strings"};
  const auto found = std::ranges::find(proto_.attributes, name, &AttributeProto::name);
  if (found == proto_.attributes.end()) return nullptr;
  require(found->kind == kind, {name, ": expected ", kKinds[static_cast<Index>(kind)]});
  return &*found;
}

const AttributeProto& Node::get(Name name, AttributeKind kind) const {
  const AttributeProto* found = find(name, kind);
  if (found == nullptr) fail(ErrorCode::invalid_argument, {"the attribute ", name, " is missing"});
  return *found;
}

Index Node::integer(Name name, std::optional<Index> otherwise) const {
  return otherwise && !has(name) ? *otherwise : get(name, AttributeKind::integer).integers.back();
}

bool Node::flag(Name name, bool otherwise) const {
  return within(name, integer(name, otherwise ? 1 : 0), 0, 1) == 1;
}

std::optional<float> Node::real(Name name) const {
  if (const auto* found = find(name, AttributeKind::real)) return found->reals.back();
  return {};
}

std::optional<Indices> Node::integers(Name name) const {
  if (const auto* found = find(name, AttributeKind::integers)) return found->integers;
  return {};
}

std::span<const float> Node::reals(Name name) const {
  if (const auto* found = find(name, AttributeKind::reals)) return found->reals;
  return {};
}

std::span<const Node::Name> Node::texts(Name name) const {
  if (const auto* found = find(name, AttributeKind::texts)) return found->texts;
  return {};
}

Node::Name Node::choice(Name name, std::initializer_list<Name> choices) const {
  const auto* found = find(name, AttributeKind::text);
  const Name given = found != nullptr ? found->texts.back() : *choices.begin();
  if (std::ranges::find(choices, given) != choices.end()) return given;
  std::string expected;
  for (const Name known : choices) expected.append(expected.empty() ? "" : ", ").append(known);
  fail(ErrorCode::unsupported,
       {name, ": got ", in_quotes(given).c_str(), ", expected one of ", expected.c_str()});
}

Value Node::tensor(Name name) const {
  return context_.constant(get(name, AttributeKind::tensor).tensors.back());
}

const GraphProto& Node::graph(Name name) const {
  return get(name, AttributeKind::graph).graphs.back();
}

Index Node::axis(std::optional<Index> otherwise) const {
  return axis_of(integer("axis", otherwise), (*this)[0].rank());
}

std::optional<Indices> Node::list(Name name, int input) const {
  if (!has(input)) return integers(name);
  require(!has(name), {name, ": got both an attribute and an input"});
  return known_integers(input, name);
}

Indices Node::required_list(Name name, int input) const {
  std::optional<Indices> given = list(name, input);
  if (!given) fail(ErrorCode::invalid_argument, {name, " is missing"});
  return *std::move(given);
}

Index axis_of(Index axis, Index rank) {
  require(axis >= -rank && axis < rank, {"got the axis ", axis, ", but the rank is ", rank});
  return axis < 0 ? axis + rank : axis;
}

Indices axes_of(Indices axes, Index rank) {
  within("the rank", rank, 0, tensors::kMostAxes);
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = axis_of(*axis, rank);
    require(std::find(axes.begin(), axis, *axis) == axis, {"got the axis ", *axis, " twice"});
  }
  return axes;
}

Index within(std::string_view what, Index value, Index least, Index most) {
  require(value >= least && value <= most,
          {what, ": got ", value, ", expected ", least, " to ", most});
  return value;
}

void require_count(std::string_view what, Index got, Index expected) {
  require(got == expected, {what, ": got ", got, " values, expected ", expected});
}

Tensor flatten(Tensor x, Index axis) {
  const Shape shape = x.shape();
  const auto middle = shape.begin() + static_cast<std::ptrdiff_t>(axis);
  return reshape(x, {tensors::checked_count_of({shape.begin(), middle}),
                     tensors::checked_count_of({middle, shape.end()})});
}

Tensor squeeze(Tensor x, const Indices& axes) {
  Shape shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) {
      shape.push_back(x.size(axis));
    } else {
      require(x.size(axis) == 1, {"axis ", axis, ": got the size ", x.size(axis), ", expected 1"});
    }
  }
  return reshape(x, shape);
}

Tensor along(Tensor x, Index axis, Tensor list, std::string_view what) {
  require_count(what, list.count(), x.size(axis));
  Shape shape(x.rank() - axis, 1);
  shape[0] = list.count();
  return reshape(list, shape);
}

Tensor fitting(Tensor x, Tensor other, std::string_view what) {
  if (tensors::broadcast(x.shape(), other.shape()) == x.shape()) return other;
  fail(ErrorCode::invalid_argument,
       {what, ": got the shape ", to_text(other.shape()).c_str(),
        ", expected one that broadcasts to ", to_text(x.shape()).c_str()});
}

}  // namespace turnpike::detail::formats::onnx
