#include "graph/builder.h"

#include <algorithm>
#include <cmath>

#include "contract/sums.h"
#include "contract/tuning.h"
#include "graph/nodes.h"
#include "runtime/budget.h"
#include "runtime/errors.h"

namespace turnpike::detail::graph {
namespace {

bool is_constant(Value x) { return x.node().kind == Kind::constant; }

Value copy(Value x) { return x.builder->add({Kind::formula, x.channels(), {x.number}}); }

// For a node that is no formula, and so cannot read a constant.
int signal(Value x) { return (is_constant(x) ? copy(x) : x).number; }

// The operations whose every result is exact to the last bit, and so the same as a kernel's.
std::optional<float> fold(FormulaOp op, float a, float b) {
  switch (op) {
    case FormulaOp::neg: return -a;
    case FormulaOp::sqrt: return std::sqrt(a);
    case FormulaOp::add: return a + b;
    case FormulaOp::sub: return a - b;
    case FormulaOp::mul: return a * b;
    case FormulaOp::div: return a / b;
    default: return {};
  }
}

// No sum gets longer than contract/sums.h allows.
Value sum_of(std::span<const Value> terms) {
  const Index count = std::ssize(terms);
  if (count == 1) return terms[0];
  const Index each = ceil_div(count, kMostProductChains);
  Value sum = sum_of(terms.first(each));
  for (Index first = each; first < count; first += each)
    sum = sum + sum_of(terms.subspan(first, std::min(each, count - first)));
  return sum;
}

// `count` groups of a convolution as one product, whose weights between different groups are 0.
Value convolve_groups(Value all, const Convolution& conv, Index first, Index count) {
  const Index group_inputs = all.channels() / conv.groups;
  const Index group_outputs = conv.outputs / conv.groups;
  const Index inputs = count * group_inputs;
  const Index outputs = count * group_outputs;
  const Value x = view(all, first * group_inputs, inputs);
  std::vector<Value> taps;
  for (Index k = conv.taps; k-- > 0;) taps.push_back(delay(x, k * conv.dilation));
  std::vector<float> rows((1 + conv.taps * inputs) * outputs);
  for (Index o = 0; o < outputs; ++o) {
    const Index output = first * group_outputs + o;
    if (!conv.bias.empty()) rows[o] = conv.bias[output];
    for (Index k = 0; k < conv.taps; ++k) {
      for (Index j = 0; j < group_inputs; ++j) {
        rows[(1 + k * inputs + o / group_outputs * group_inputs + j) * outputs + o] =
            conv.weights[output * conv.output_stride + j * conv.input_stride + k * conv.tap_stride];
      }
    }
  }
  return product(taps, outputs, rows);
}

}  // namespace

std::vector<int> Graph::count_reads() const { return reads_of(nodes, {&output, 1}); }

Builder::Builder(Index input_channels) { add({Kind::input, input_channels}); }

Value Builder::constant(std::span<const float> values) {
  return add({.kind = Kind::constant,
              .channels = std::ssize(values),
              .values = {values.begin(), values.end()}});
}

Value Builder::add(Node node) {
  if (std::ssize(graph.nodes) == kMostNodes)
    fail(ErrorCode::limit_exceeded,
         {"the model has more than ", kMostNodes, " taps and operations"});
  Budget::spend("weights", std::ssize(node.values), kFloatBytes);
  graph.nodes.push_back(std::move(node));
  return {this, static_cast<int>(graph.nodes.size()) - 1};
}

Graph Builder::finish(Value output) && {
  graph.output = signal(output);
  return std::move(graph);
}

Value apply(FormulaOp op, std::initializer_list<Value> operands) {
  Node node = {.kind = Kind::formula, .op = op};
  for (const Value x : operands) {
    node.channels = std::max(node.channels, x.channels());
    node.from.push_back(x.number);
  }
  Builder& builder = *operands.begin()->builder;
  if (!std::ranges::all_of(operands, is_constant) || !fold(op, 1, 1))
    return builder.add(std::move(node));
  const std::vector<float>& a = operands.begin()->node().values;
  const std::vector<float>& b = std::rbegin(operands)->node().values;
  std::vector<float> values(node.channels);
  for (std::size_t c = 0; c < values.size(); ++c)
    values[c] = fold(op, a[c % a.size()], b[c % b.size()]).value_or(0);
  return builder.constant(values);
}

Value activate(const Function& function, Value x) {
  if (function.kind == ActivationKind::identity) return x;
  return x.builder->add(
      {.kind = Kind::formula, .channels = x.channels(), .from = {x.number}, .function = function});
}

Value where_negative(Value x, Value below, Value otherwise) {
  return apply(FormulaOp::select,
               {apply(FormulaOp::less, {x, x.builder->constant(0)}), below, otherwise});
}

Value view(Value x, Index first, Index channels) {
  const Node& node = x.node();
  if (channels == node.channels) return x;
  if (is_constant(x)) return x.builder->constant(std::span(node.values).subspan(first, channels));
  if (node.kind == Kind::view)
    return x.builder->add({Kind::view, channels, node.from, node.offset + first});
  return x.builder->add({Kind::view, channels, {x.number}, first});
}

Value delay(Value x, Index frames) {
  return frames == 0 ? x : x.builder->add({Kind::delay, x.channels(), {signal(x)}, frames});
}

Value assemble(std::span<const Value> parts) {
  if (parts.size() == 1) return parts[0];
  Node node = {Kind::assemble, 0};
  for (const Value part : parts) {
    node.channels += part.channels();
    node.from.push_back(copy(part).number);
  }
  return parts[0].builder->add(std::move(node));
}

// A deep product is the sum of several, each one chain long.
Value product(std::span<const Value> inputs, Index outputs, std::span<const float> rows) {
  Builder& builder = *inputs[0].builder;
  std::vector<Value> chains;
  Node chain = {Kind::product, outputs};
  const auto take_rows = [&](Index count) {
    chain.values.insert(chain.values.end(), rows.begin(), rows.begin() + count * outputs);
    rows = rows.subspan(count * outputs);
  };
  take_rows(1);
  for (const Value input : inputs) {
    for (Index first = 0; first < input.channels(); first += kProductChain) {
      const Index count = std::min(kProductChain, input.channels() - first);
      if (chain.depth() + count > kProductChain) {
        chains.push_back(builder.add(std::move(chain)));
        chain = {.kind = Kind::product, .channels = outputs, .values = std::vector<float>(outputs)};
      }
      chain.from.push_back(signal(view(input, first, count)));
      take_rows(count);
    }
  }
  chains.push_back(builder.add(std::move(chain)));
  return sum_of(chains);
}

Value softmax(Value x) { return x.builder->add({Kind::softmax, x.channels(), {signal(x)}}); }

Value recurrent(Value x, Index units, Recurrence recurrence) {
  return x.builder->add({.kind = Kind::recurrent,
                         .channels = units,
                         .from = {signal(x)},
                         .recurrence = std::make_shared<Recurrence>(std::move(recurrence))});
}

Value convolve(Value x, const Convolution& conv) {
  Index& look_back = x.builder->graph.look_back;
  look_back += (conv.taps - 1) * conv.dilation;
  if (look_back > kLongestLookBack) {
    fail(ErrorCode::limit_exceeded, {"the model looks back ", look_back,
                                     " frames or more, expected at most ", kLongestLookBack});
  }
  const Index group_depth = conv.taps * x.channels() / conv.groups;
  const Index together = 1 + Tuning::Signals::kZerosPerGroup / group_depth;
  std::vector<Value> parts;
  for (Index first = 0; first < conv.groups; first += together)
    parts.push_back(convolve_groups(x, conv, first, std::min(together, conv.groups - first)));
  return assemble(parts);
}

}  // namespace turnpike::detail::graph
