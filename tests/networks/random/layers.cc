// Strokes with weights or windows: products, convolutions, pools and recurrent layers.
#include <utility>

#include "networks/random/strokes.h"
#include "reference/conv.h"
#include "reference/pool.h"
#include "reference/recurrent.h"

namespace test::sketches {
namespace {

namespace tp = turnpike;

constexpr Type kFloat = Type::float32;

std::vector<float> floats(const Tensor& x) { return {x.values.begin(), x.values.end()}; }

// Sums of that many terms stay near 1.
Value layer_weights(Sketch& s, const Shape& shape, Index depth) {
  const double bound = 1.5 / std::sqrt(depth);
  return s.weights(kFloat, shape, -bound, bound);
}

// What may become part of a layer: scales, formulas, and a slice that leaves some of it unread.
Value finish_layer(Sketch& s, Value y) {
  for (Index more = s.random.between(0, 3); more > 0 && y.rank() > 0; --more) {
    if (s.random.one_in(8)) s.pool.push_back(y);
    const Index axis = any_axis(s, y);
    const Index count = s.random.between(1, y.shape[axis]);
    switch (s.random.between(0, 6)) {
      case 0:
      case 1: y = rescale(s, y); break;
      case 2:
      case 3: y = activate(s, y); break;
      case 4: y = apply(s, "Add", {y, any_value(s, kFloat, y.shape)}); break;
      case 5: y = apply(s, "Mul", {any_value(s, kFloat, narrower(s, y.shape)), y}); break;
      default: y = slice(s, y, axis, s.random.between(0, y.shape[axis] - count), count);
    }
  }
  return y;
}

Value matmul(Sketch& s, const Value& a, const Value& b) {
  return s.node("MatMul", {a, b}, {}, Result{a.type},
                [](const Tensors& in) { return reference::product(in[0], in[1]); });
}

Value any_matmul(Sketch& s, Value x) {
  if (x.rank() == 0 || s.random.one_in(6)) x = with_rank(s, x, s.random.between(1, 2));
  if (x.type == Type::boolean) x = cast(s, x, kFloat);
  const bool x_is_first = !s.random.one_in(4);
  const Index depth = x.shape[x_is_first || x.rank() == 1 ? x.rank() - 1 : x.rank() - 2];
  const Index size = std::min(any_size(s), 1 + 2 * s.most_values * depth / x.count());
  Shape shape;
  if (s.random.one_in(3)) {
    shape = x.rank() > 2 ? narrower(s, {x.shape.begin(), x.shape.end() - 2})
                         : Shape{s.random.between(1, 3)};
  }
  shape.insert(shape.end(), {x_is_first ? depth : size, x_is_first ? size : depth});
  if (s.random.one_in(12)) shape = {depth};
  const Value other = x.is_float() && (!s.random.one_in(3) || count_of(shape) > 2 * s.most_values)
                          ? layer_weights(s, shape, depth)
                          : any_value(s, x.type, shape);
  const Value y = x_is_first ? matmul(s, x, other) : matmul(s, other, x);
  return y.is_float() ? finish_layer(s, y) : y;
}

// Deeper than one call of a kernel takes.
Value deep_matmul(Sketch& s, Value x) {
  const Index rows = s.random.between(1, 3);
  const Index depth = s.random.between(500, 2600);
  const Index columns = s.random.pick<Index>({1, 3, 17});
  x = fit(s, x, {rows, depth});
  return finish_layer(s, matmul(s, x, layer_weights(s, {depth, columns}, depth)));
}

// Both operands are views of x, as in attention.
Value scores(Sketch& s, Value x) {
  x = with_rank(s, x, 3);
  if (x.shape[0] > 20) x = slice(s, x, 0, 0, 20);
  const Value queries = transpose(s, x, {1, 0, 2});
  return finish_layer(s, matmul(s, queries, transpose(s, x, {1, 2, 0})));
}

Value gemm(Sketch& s, Value x) {
  x = with_rank(s, x, 2);
  const bool turns_a = s.random.one_in(4);
  const bool turns_b = s.random.one_in(2);
  const Index depth = x.shape[turns_a ? 0 : 1];
  const Index rows = x.count() / depth;
  const Index columns = std::min(any_size(s), 1 + 2 * s.most_values / rows);
  const float alpha = s.random.pick({1.0f, 1.0f, -0.5f});
  const float beta = s.random.pick({1.0f, 1.0f, 0.25f});
  const Shape shape = turns_b ? Shape{columns, depth} : Shape{depth, columns};
  const Value b = layer_weights(s, shape, depth);
  const Value c = any_value(s, kFloat, narrower(s, {rows, columns}));
  const auto compute = [=](const Tensors& in) {
    const Tensor sums = reference::product(turns_a ? reference::transpose(in[0], {1, 0}) : in[0],
                                           turns_b ? reference::transpose(in[1], {1, 0}) : in[1]);
    return reference::elementwise({sums, in[2]},
                                  [&](const Doubles& v) { return alpha * v[0] + beta * v[1]; });
  };
  return finish_layer(
      s, s.node("Gemm", {x, b, c},
                {{"transA", turns_a}, {"transB", turns_b}, {"alpha", alpha}, {"beta", beta}},
                Result{}, compute));
}

template <typename Axis>
Attributes window_attributes(std::span<const Axis> axes) {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  for (const Axis& axis : axes) {
    kernel.push_back(axis.kernel);
    strides.push_back(axis.stride);
    dilations.push_back(axis.dilation);
    pads.push_back(axis.pad_before);
  }
  for (const Axis& axis : axes) pads.push_back(axis.pad_after);
  return {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}};
}

// The output may be empty; the caller draws again.
template <typename Axis>
Axis any_window(Sketch& s, Index size) {
  Axis axis = {size, s.random.pick<Index>({1, 1, 2, 3, 3, 3, 4, 5}),
               s.random.pick<Index>({1, 1, 1, 2, 2, 3}), s.random.pick<Index>({1, 1, 1, 2, 3})};
  if (s.random.one_in(3)) return axis;
  axis.pad_before = s.random.between(0, axis.kernel - 1);
  axis.pad_after = s.random.one_in(2) ? axis.pad_before : s.random.between(0, axis.kernel - 1);
  return axis;
}

Value as_image(Sketch& s, Value x) {
  if (x.rank() < 3 || x.rank() > 4) x = with_rank(s, x, s.random.between(3, 4));
  Shape shape = x.shape;
  if (shape[0] > 3 && !s.random.one_in(4)) shape.back() *= std::exchange(shape[0], 1);
  if (shape[1] > 100) shape.back() *= std::exchange(shape[1], 1);
  if (shape != x.shape) x = reshape(s, x, shape);
  return s.random.one_in(5) ? pad(s, x) : x;
}

Value conv(Sketch& s, Value x) {
  x = as_image(s, x);
  const Index rank = x.rank() - 2;
  const Index inputs = x.shape[1];
  tp::ConvDesc desc = {.input_channels = inputs, .transposed = s.random.one_in(4)};
  desc.groups = s.random.pick<Index>({1, 1, 1, inputs, inputs % 2 == 0 ? 2 : 1});
  desc.output_channels = desc.groups == 1
                             ? std::min(any_size(s), 1 + 2 * s.most_values * inputs / x.count())
                             : desc.groups * s.random.pick<Index>({1, 1, 2, 3});
  Shape kernel = {desc.transposed ? inputs : desc.output_channels,
                  (desc.transposed ? desc.output_channels : inputs) / desc.groups};
  Shape shape = {x.shape[0], desc.output_channels};
  Ints output_padding;
  for (int i = 0; i < rank; ++i) {
    tp::ConvAxis& axis = desc.axes[i];
    do {
      axis = any_window<tp::ConvAxis>(s, x.shape[2 + i]);
      if (desc.transposed) axis.output_padding = s.random.between(0, axis.stride - 1);
    } while (reference::conv_axis(desc, i).out < 1);
    kernel.push_back(axis.kernel);
    shape.push_back(reference::conv_axis(desc, i).out);
    output_padding.push_back(axis.output_padding);
  }
  Attributes attributes = window_attributes(std::span<const tp::ConvAxis>(desc.axes, rank));
  attributes.emplace_back("group", desc.groups);
  if (desc.transposed) attributes.emplace_back("output_padding", output_padding);
  Values operands = {x, s.random.one_in(8) && count_of(kernel) < 2 * s.most_values
                            ? any_value(s, kFloat, kernel)
                            : layer_weights(s, kernel, count_of(kernel) / desc.output_channels)};
  if (!s.random.one_in(3)) {
    const Shape channels = {desc.output_channels};
    operands.push_back(s.random.one_in(8) ? any_value(s, kFloat, channels)
                                          : s.weights(kFloat, channels));
  }
  const auto compute = [=](const Tensors& in) {
    const std::vector<float> bias = in.size() > 2 ? floats(in[2]) : std::vector<float>();
    return Tensor{shape, reference::conv(desc, {.kernel = floats(in[1]), .bias = bias}, shape[0],
                                         floats(in[0]))};
  };
  return finish_layer(s, s.node(desc.transposed ? "ConvTranspose" : "Conv", operands, attributes,
                                Result{}, compute));
}

Value pool(Sketch& s, Value x) {
  x = as_image(s, x);
  const Index rank = x.rank() - 2;
  tp::PoolDesc desc = {.kind = s.random.up_to(tp::PoolKind::lp), .channels = x.shape[1]};
  const bool is_max = desc.kind == tp::PoolKind::max;
  const bool is_average = desc.kind == tp::PoolKind::average;
  desc.global = (is_max || is_average) && s.random.one_in(4);
  desc.count_padding = is_average && s.random.one_in(2);
  desc.ceil_mode = is_max && !desc.global && s.random.one_in(3);
  if (is_max && !desc.global && x.is_exact && s.random.one_in(2))
    desc.indices = tp::PoolIndices::tensor;
  const bool has_dilations = is_max || s.opset >= 19;
  do {
    for (Index i = 0; i < rank; ++i) {
      const Index size = x.shape[2 + i];
      desc.axes[i] = desc.global ? tp::PoolAxis{size} : any_window<tp::PoolAxis>(s, size);
      if (!has_dilations) desc.axes[i].dilation = 1;
    }
  } while (!reference::pool_axes(desc));
  const reference::PoolAxes geometry = *reference::pool_axes(desc);
  Shape shape = x.shape;
  std::copy_n(geometry.out.begin(), rank, shape.begin() + 2);
  Attributes attributes = window_attributes(std::span<const tp::PoolAxis>(desc.axes, rank));
  if (!has_dilations) attributes.erase(attributes.begin() + 2);
  if (is_average) attributes.emplace_back("count_include_pad", desc.count_padding);
  const std::string op = is_max ? "MaxPool" : is_average ? "AveragePool" : "LpPool";
  if (desc.ceil_mode) attributes.emplace_back("ceil_mode", 1);
  std::vector<Result> results = {{kFloat, !is_max}};
  if (desc.indices != tp::PoolIndices::none) results.push_back({Type::int64});
  const auto compute = [=](const Tensors& in) {
    const std::vector<float> no_gradient(count_of(shape));
    const auto pooled = reference::pool(desc, geometry, floats(in[0]), no_gradient);
    return Tensors{{shape, pooled.y}, {shape, {pooled.indices.begin(), pooled.indices.end()}}};
  };
  const Values made = s.node(desc.global ? "Global" + op : op, {x},
                             desc.global ? Attributes{} : attributes, results, compute);
  if (made.size() > 1) s.output(made[1]);
  return made[0];
}

Value recurrent(Sketch& s, Value x) {
  x = with_rank(s, x, 3);
  for (const Index axis : {0, 1}) {
    if (x.shape[axis] > 9) x = slice(s, x, axis, 1, 9);
  }
  const Index steps = x.shape[0];
  const Index batch = x.shape[1];
  const tp::RecurrentDesc desc = {
      .cell = s.random.pick({tp::Cell::lstm, tp::Cell::gru, tp::Cell::gru, tp::Cell::rnn}),
      .input_size = x.shape[2],
      .hidden_size = any_size(s),
      .direction = s.random.up_to(tp::Direction::bidirectional),
      .layout = tp::SequenceLayout::time_major_split,
      .gru_reset = s.random.pick({tp::GruReset::before, tp::GruReset::after})};
  const bool is_lstm = desc.cell == tp::Cell::lstm;
  const bool is_gru = desc.cell == tp::Cell::gru;
  const Index hidden = desc.hidden_size;
  const Index rows = hidden * (is_lstm ? 4 : is_gru ? 3 : 1);
  const Index ways = desc.direction == tp::Direction::bidirectional ? 2 : 1;
  const Shape state = {ways, batch, hidden};
  const bool carries = s.random.one_in(2);
  const auto initial = [&] {
    return carries              ? s.carried(kFloat, state)
           : s.random.one_in(2) ? any_value(s, kFloat, state)
                                : Value{};
  };
  Values inputs = {x,
                   layer_weights(s, {ways, rows, desc.input_size}, desc.input_size),
                   layer_weights(s, {ways, rows, hidden}, hidden),
                   s.random.one_in(4) ? Value{} : s.weights(kFloat, {ways, 2 * rows}, -0.5, 0.5),
                   {},
                   initial()};
  if (s.random.one_in(5)) {
    const Value lengths = s.input(Type::int64, {batch}, 1, static_cast<double>(steps));
    inputs[4] = cast(s, lengths, Type::int32);
  }
  if (is_lstm) inputs.push_back(initial());
  constexpr const char* kDirections[] = {"forward", "reverse", "bidirectional"};
  Attributes attributes = {{"hidden_size", hidden},
                           {"direction", kDirections[static_cast<int>(desc.direction)]}};
  if (is_gru) attributes.emplace_back("linear_before_reset", desc.gru_reset == tp::GruReset::after);

  const auto compute = [=](const Tensors& in) {
    const std::vector<float> tensors[] = {floats(in[1]), floats(in[2]), floats(in[3])};
    std::vector<tp::RecurrentWeights> weights;
    for (Index way = 0; way < ways; ++way) {
      const auto part = [&](int i) {
        const std::size_t size = tensors[i].size() / static_cast<std::size_t>(ways);
        return std::span(tensors[i]).subspan(way * size, size);
      };
      weights.push_back({tp::WeightFormat::onnx, part(0), part(1), {}, {}, part(2)});
    }
    reference::RecurrentResult start = {{}, in[5].values, is_lstm ? in[6].values : Doubles{}};
    start.h.resize(count_of(state));
    start.c.resize(count_of(state));
    const std::vector<std::int32_t> lengths(in[4].values.begin(), in[4].values.end());
    const auto end =
        reference::recurrent(desc, weights, steps, batch, floats(in[0]), lengths, start);
    return Tensors{{{steps, ways, batch, hidden}, end.y}, {state, end.h}, {state, end.c}};
  };
  const Values results = s.node(is_lstm  ? "LSTM"
                                : is_gru ? "GRU"
                                         : "RNN",
                                inputs, attributes, std::vector<Result>(is_lstm ? 3 : 2), compute);
  for (std::size_t i = 1; i < results.size(); ++i) {
    if (carries) s.carry(results[i], inputs[4 + i]);
    if (s.random.one_in(3)) s.pool.push_back(results[i]);
  }
  if (s.random.one_in(4)) return results[1];
  if (s.random.one_in(3)) return results[0];
  return reshape(s, transpose(s, results[0], {0, 2, 1, 3}), {steps, batch, ways * hidden});
}

}  // namespace

std::vector<Stroke> layer_strokes() {
  return {{8, false, any_matmul}, {1, true, deep_matmul}, {1, true, scores},   {2, true, gemm},
          {14, true, conv},       {3, true, pool},        {4, true, recurrent}};
}

}  // namespace test::sketches
