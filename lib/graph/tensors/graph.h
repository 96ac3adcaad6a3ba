// A network as data, between its reader and its jobs. Each node computes one tensor of a fixed
// shape from earlier ones. Nothing here says how a tensor lies in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "contract/cell.h"
#include "turnpike/conv.h"
#include "turnpike/formula.h"
#include "turnpike/network.h"
#include "turnpike/pool.h"
#include "turnpike/recurrent.h"
#include "turnpike/rows.h"

namespace turnpike::detail::tensors {

using Shape = std::vector<Index>;
using Indices = std::vector<Index>;
using Type = ElementType;

// Of a shape that a node has.
Index count_of(const Shape& shape);
// As in "[2, 3]".
std::string to_text(const Shape& shape);
const char* name_of(Type type);
// Comes before making a table of indices or coefficients, whose size a file decides.
void spend_on_table(Index entries);
// first, first + 1, ..., up to `end`.
Indices range(Index first, Index end);

// Row-major. Booleans are the floats 0 and 1, here and at run time.
struct Values {
  std::vector<float> floats = {};
  Indices integers = {};
};

// The kinds of node. builder.h says what each computes.
struct Input {};
struct Constant {
  std::shared_ptr<const Values> values;
};
struct Reshape {};
struct Transpose {
  Indices order;
};
// Along an axis: first, first + step, ..., or else these indices.
struct Take {
  Index axis;
  Index first = 0;
  Index step = 1;
  Indices indices = {};

  [[nodiscard]] Index at(Index i) const { return indices.empty() ? first + i * step : indices[i]; }
};
// Two axes take the place of one: the windows, and the taps of each.
struct Windows {
  Index axis;
  Index stride;
  Index dilation;
};
struct Expand {};
struct Join {
  Index axis;
};
struct Gather {
  Index axis;
};
struct Scatter {
  std::optional<FormulaOp> combine;
};
// An operation, or else an activation. The identity converts to the node's type.
struct Elementwise {
  std::optional<FormulaOp> op = {};
  Function function = {};
  auto operator<=>(const Elementwise&) const = default;
};
struct Reduce {
  ReductionOp kind;
  Indices axes;
};
struct Softmax {
  Index axis;
  bool log;
};
struct Normalize {
  Indices axes;
  float epsilon;
  bool rms;
};
// What follows a product with constant weights: a scale, and then a shift, for each of its outputs.
// Either may be empty.
struct Affine {
  std::vector<float> scale = {};
  std::vector<float> shift = {};
};
// Both sides have the rank of the result.
struct Multiply {
  Affine affine = {};
};
// Reads x and constant weights. The descriptor is complete, and its padding is as given.
struct Convolve {
  ConvDesc desc;
  Affine affine = {};
};
struct Pooling {
  PoolDesc desc;
};
// Reads x, h, c, the lengths, and the constants of RecurrentWeights: input, recurrent, bias and
// peepholes. Those that it lacks are empty.
struct Recur {
  RecurrentDesc desc;
};
// A further result of the node that it reads, counted from 1.
struct Extra {
  int result;
};

using Kind = std::variant<Input, Constant, Reshape, Transpose, Take, Windows, Expand, Join, Gather,
                          Scatter, Elementwise, Reduce, Softmax, Normalize, Multiply, Convolve,
                          Pooling, Recur, Extra>;

struct Node {
  Kind kind;
  Type type = Type::float32;
  Shape shape = {};
  std::vector<int> from = {};  // earlier nodes

  template <typename K>
  [[nodiscard]] const K* as() const {
    return std::get_if<K>(&kind);
  }
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;

  // How often each node is read, by the outputs and by the nodes that they need.
  [[nodiscard]] std::vector<int> count_reads() const;
};

}  // namespace turnpike::detail::tensors
