// A random network while it is drawn. Each node is written to an ONNX file, and kept as a function
// of the float64 reference.
#pragma once

#include <optional>

#include "networks/onnx_writer.h"
#include "reference/tensors.h"
#include "support/random.h"

namespace test::sketches {

using onnx::Attributes;
using onnx::Ints;
using onnx::Type;
using reference::count_of;
using reference::Doubles;
using reference::Index;
using reference::Place;
using reference::Shape;
using reference::Tensor;
using reference::with_size;
using Tensors = std::vector<Tensor>;

struct Value {
  int number = -1;  // -1 for an optional input that is left out
  Type type = Type::float32;
  Shape shape = {};
  // Nothing has rounded it, so the library must have the same bits. Only such a value may go into
  // an operation that jumps, such as a comparison.
  bool is_exact = true;
  bool varies = false;  // with the inputs

  [[nodiscard]] std::string name() const { return number < 0 ? "" : "v" + std::to_string(number); }
  [[nodiscard]] Index rank() const { return std::ssize(shape); }
  [[nodiscard]] Index count() const { return count_of(shape); }
  [[nodiscard]] bool is_float() const { return type == Type::float32; }
};
using Values = std::vector<Value>;

struct Result {
  Type type = Type::float32;
  bool rounds = true;  // if it is float32
};
// For an operation that only moves or picks values.
inline Result moved(const Value& x) { return {x.type, false}; }

class Sketch {
 public:
  struct Input {
    Value value;
    double low;
    double high;
  };
  struct Carry {
    Value input;
    std::optional<Value> output;
  };

  Sketch(Random& source, int version, Index size)
      : random(source), opset(version), most_values(size), model(version) {}

  // Its floats are multiples of 1/32, so that some are equal.
  Value input(Type type, const Shape& shape, double low = -2, double high = 2);
  Value carried(Type type, const Shape& shape);
  void carry(const Value& output, const Value& input);
  void output(const Value& value);

  Value constant(Type type, Tensor tensor);
  // Every WeightStorage holds them exactly.
  Value weights(Type type, const Shape& shape, double low = -1, double high = 1);
  Value scalar(Type type, double value) { return constant(type, {{}, {value}}); }
  Value list(const Ints& values);

  Values node(std::string_view op, const Values& from, const Attributes& attributes,
              const std::vector<Result>& results, std::function<Tensors(const Tensors&)> compute);
  Value node(std::string_view op, const Values& from, const Attributes& attributes, Result result,
             const std::function<Tensor(const Tensors&)>& compute);

  // The largest magnitude, with one set of random inputs.
  [[nodiscard]] double peak(const Value& value) const;
  [[nodiscard]] bool is_read(const Value& value) const { return reads_[value.number] > 0; }

  // Every value of the first call, with zeros in what is carried, or of the call after `before`.
  // With `rounds`, each node's results are rounded to float32.
  Tensors evaluate(const Tensors& given, const Tensors* before, bool rounds) const;
  // One for each of `inputs`.
  Tensors draw_inputs();

  Random& random;
  const int opset;
  const Index most_values;  // of what a stroke starts from
  onnx::Model model;
  std::vector<Input> inputs;
  Values outputs;
  std::vector<Carry> carries;
  Values pool;  // what later nodes choose from
  bool rounds_constants = false;

 private:
  struct Step {
    Values inputs;
    Values outputs;
    std::function<Tensors(const Tensors&)> compute;
  };

  Value add(Type type, Tensor sample, bool is_exact);
  Tensor draw(const Input& input);
  static Tensors arguments(const Values& values, const Tensors& all);

  std::vector<Step> steps_;
  Tensors samples_;  // by number; those of constants are their values
  std::vector<int> reads_;
};

}  // namespace test::sketches
