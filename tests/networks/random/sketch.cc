#include "networks/random/sketch.h"

namespace test::sketches {

Value Sketch::add(Type type, Tensor sample, bool is_exact) {
  Value value = {static_cast<int>(samples_.size()), type, sample.shape,
                 is_exact || type != Type::float32};
  samples_.push_back(std::move(sample));
  reads_.push_back(0);
  return value;
}

Tensor Sketch::draw(const Input& input) {
  const Type type = input.value.type;
  const double steps = type == Type::float32 ? 32 : 1;
  const Index low = type == Type::boolean ? 0 : std::llround(input.low * steps);
  const Index high = type == Type::boolean ? 1 : std::llround(input.high * steps);
  return reference::tabulate(input.value.shape, [&](const Place&) {
    return static_cast<double>(random.between(low, high)) / steps;
  });
}

Tensors Sketch::draw_inputs() {
  Tensors given;
  for (const Input& input : inputs) given.push_back(draw(input));
  return given;
}

Value Sketch::input(Type type, const Shape& shape, double low, double high) {
  Value value = add(type, draw({{0, type, shape}, low, high}), true);
  value.varies = true;
  model.input(value.name(), shape, type);
  inputs.push_back({value, low, high});
  return value;
}

Value Sketch::carried(Type type, const Shape& shape) {
  Value value = add(type, draw({{0, type, shape}, -2, 2}), false);
  value.varies = true;
  model.input(value.name(), shape, type);
  carries.push_back({value, {}});
  return value;
}

void Sketch::carry(const Value& output, const Value& input) {
  // A name of its own, since the value may be an input, or another output too.
  const Value named =
      node("Identity", {output}, {}, moved(output), [](const Tensors& in) { return in[0]; });
  model.output(named.name(), named.type);
  for (Carry& carry : carries) {
    if (carry.input.number == input.number) carry.output = named;
  }
}

void Sketch::output(const Value& value) {
  if (std::ranges::count(outputs, value.number, &Value::number) > 0) return;
  model.output(value.name(), value.type);
  outputs.push_back(value);
}

Value Sketch::constant(Type type, Tensor tensor) {
  for (double& value : tensor.values) value = static_cast<float>(value);
  const Doubles& values = tensor.values;
  const onnx::Tensor written =
      type == Type::float32 ? onnx::floats(tensor.shape, {values.begin(), values.end()})
                            : onnx::tensor(type, tensor.shape, {values.begin(), values.end()});
  Value value = add(type, std::move(tensor), true);
  model.constant(value.name(), written);
  return value;
}

Value Sketch::weights(Type type, const Shape& shape, double low, double high) {
  if (type != Type::float32) return constant(type, draw({{0, type, shape}, low, high}));
  Doubles values = random.values<double>(count_of(shape), (high - low) / 2);
  for (double& value : values) {
    const double coarse = std::round((value + (low + high) / 2) * 0x1p14) * 0x1p-14;
    value = reference::stored(coarse, turnpike::WeightStorage::bf16);
  }
  return constant(type, {shape, values});
}

// The reference gets such a list by other ways, so it need not fit in a double.
Value Sketch::list(const Ints& values) {
  Value value = add(Type::int64, {{std::ssize(values)}, Doubles(values.size())}, true);
  model.constant(value.name(), onnx::list(values));
  return value;
}

Tensors Sketch::arguments(const Values& values, const Tensors& all) {
  Tensors found;
  for (const Value& value : values)
    found.push_back(value.number < 0 ? Tensor{} : all[value.number]);
  return found;
}

Values Sketch::node(std::string_view op, const Values& from, const Attributes& attributes,
                    const std::vector<Result>& results,
                    std::function<Tensors(const Tensors&)> compute) {
  onnx::Names reads;
  for (const Value& value : from) {
    reads.push_back(value.name());
    if (value.number >= 0) ++reads_[value.number];
  }
  const bool is_exact = std::ranges::all_of(from, &Value::is_exact);
  Tensors samples = compute(arguments(from, samples_));
  Values made;
  onnx::Names writes;
  for (std::size_t i = 0; i < results.size(); ++i) {
    made.push_back(add(results[i].type, std::move(samples[i]), is_exact && !results[i].rounds));
    made.back().varies = std::ranges::any_of(from, &Value::varies);
    rounds_constants = rounds_constants || (!made.back().varies && !made.back().is_exact);
    writes.push_back(made.back().name());
  }
  model.node(op, reads, writes, attributes);
  steps_.push_back({from, made, std::move(compute)});
  return made;
}

Value Sketch::node(std::string_view op, const Values& from, const Attributes& attributes,
                   Result result, const std::function<Tensor(const Tensors&)>& compute) {
  return node(op, from, attributes, std::vector{result},
              [=](const Tensors& in) { return Tensors{compute(in)}; })[0];
}

double Sketch::peak(const Value& value) const {
  double peak = 0;
  for (const double x : samples_[value.number].values) peak = std::max(peak, std::abs(x));
  return peak;
}

Tensors Sketch::evaluate(const Tensors& given, const Tensors* before, bool rounds) const {
  Tensors all = samples_;
  for (std::size_t i = 0; i < inputs.size(); ++i) all[inputs[i].value.number] = given[i];
  for (const Carry& carry : carries) {
    all[carry.input.number].values =
        before != nullptr ? (*before)[carry.output->number].values : Doubles(carry.input.count());
  }
  for (const Step& step : steps_) {
    Tensors results = step.compute(arguments(step.inputs, all));
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      for (double& value : results[i].values) value = rounds ? static_cast<float>(value) : value;
      all[step.outputs[i].number] = std::move(results[i]);
    }
  }
  return all;
}

}  // namespace test::sketches
