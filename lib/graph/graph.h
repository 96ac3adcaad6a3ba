// A model as data, between its reader and its layers. Each node computes one value from earlier
// ones. A value has some channels and one free axis, time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "contract/cell.h"
#include "turnpike/formula.h"
#include "turnpike/recurrent.h"

namespace turnpike::detail::graph {

enum class Kind {
  input,
  constant,  // the same at all times; only formulas read it
  view,      // some neighbouring channels
  delay,     // the value of some frames ago, which is 0 before the first frame
  assemble,  // the channels of its inputs, one after the other
  formula,   // one elementwise operation; an input of one channel serves all
  product,   // a matrix times the channels of its inputs, plus a bias
  softmax,   // over the channels
  recurrent,
};

// A stack of layers of one size.
struct Recurrence {
  struct Weights {
    std::vector<float> input;
    std::vector<float> recurrent;
    std::vector<float> input_bias;
    std::vector<float> recurrent_bias = {};
  };

  Cell cell = Cell::lstm;
  WeightFormat format = WeightFormat::pytorch;
  std::vector<Weights> layers = {};
  // The state before the first frame, as [layer][unit], or nothing for zeros.
  std::vector<float> h = {};
  std::vector<float> c = {};
};

struct Node {
  Kind kind = Kind::input;
  Index channels = 1;
  std::vector<int> from = {};  // earlier nodes
  Index offset = 0;            // a view's first channel, or a delay's frames
  // A formula is an operation, or else an activation. The identity copies, and each input of an
  // assemble is such a copy, which nothing else reads.
  std::optional<FormulaOp> op = {};
  Function function = {};
  // Rows of one value for each channel. A constant has one. A product has its bias, and then a row
  // for each channel that it reads; their number is its *depth*.
  std::vector<float> values = {};
  std::shared_ptr<const Recurrence> recurrence = {};

  [[nodiscard]] Index depth() const { return std::ssize(values) / channels - 1; }
};

// The first node is the input.
struct Graph {
  std::vector<Node> nodes;
  int output = 0;
  Index look_back = 0;  // the reach of all its convolutions, in frames

  // How often each node is read, by the output and by the nodes that it needs.
  [[nodiscard]] std::vector<int> count_reads() const;
};

}  // namespace turnpike::detail::graph
