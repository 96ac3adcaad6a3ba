// Makes a graph. Readers translate a file into calls of this, and passes rebuild a graph with it:
//
//   Builder b(1);
//   const Value x = b.input();
//   return std::move(b).finish(x + activate(ActivationKind::tanh, 3 * delay(x, 1)));
//
// The caller has checked that sizes agree. Arithmetic on constants is done at once.
#pragma once

#include <span>

#include "graph/graph.h"

namespace turnpike::detail::graph {

// Far above any real model, and low enough that nothing computed from them overflows.
inline constexpr Index kMostChannels = Index{1} << 16;
inline constexpr Index kLongestLookBack = Index{1} << 24;
inline constexpr Index kMostNodes = Index{1} << 20;

class Builder;

struct Value {
  Builder* builder = nullptr;
  int number = 0;

  [[nodiscard]] const Node& node() const;
  [[nodiscard]] Index channels() const { return node().channels; }
};

class Builder {
 public:
  explicit Builder(Index input_channels);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Value input() { return {this, 0}; }
  // One value for each channel, or one for all.
  Value constant(std::span<const float> values);
  Value constant(float value) { return constant({&value, 1}); }
  Value add(Node node);
  Graph finish(Value output) &&;

  Graph graph;
};

inline const Node& Value::node() const { return builder->graph.nodes[number]; }

Value apply(FormulaOp op, std::initializer_list<Value> operands);
Value activate(const Function& function, Value x);
inline Value activate(ActivationKind kind, Value x) { return activate(Function{kind}, x); }

inline Value operator+(Value a, Value b) { return apply(FormulaOp::add, {a, b}); }
inline Value operator-(Value a, Value b) { return apply(FormulaOp::sub, {a, b}); }
inline Value operator*(Value a, Value b) { return apply(FormulaOp::mul, {a, b}); }
inline Value operator/(Value a, Value b) { return apply(FormulaOp::div, {a, b}); }
inline Value operator+(Value a, float b) { return a + a.builder->constant(b); }
inline Value operator*(float a, Value b) { return b.builder->constant(a) * b; }
// `below` where x is below 0, and `otherwise` elsewhere.
Value where_negative(Value x, Value below, Value otherwise);

Value view(Value x, Index first, Index channels);
Value delay(Value x, Index frames);
Value assemble(std::span<const Value> parts);
// `rows` are those of Node::values.
Value product(std::span<const Value> inputs, Index outputs, std::span<const float> rows);
Value softmax(Value x);
Value recurrent(Value x, Index units, Recurrence recurrence);

// A causal convolution, whose tap 0 meets the oldest frame.
struct Convolution {
  Index outputs = 1;
  Index taps = 1;
  Index dilation = 1;
  Index groups = 1;  // which divide the inputs and the outputs
  std::span<const float> weights = {};
  // From one output to the next, from one input of its group to the next, and from tap to tap.
  Index output_stride = 0;
  Index input_stride = 0;
  Index tap_stride = 0;
  std::span<const float> bias = {};  // may be empty
};
Value convolve(Value x, const Convolution& conv);

}  // namespace turnpike::detail::graph
