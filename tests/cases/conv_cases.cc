// Runs each convolution in both layouts, a causal one also as a stream, and MatMul.
#include <algorithm>

#include "cases/attributes.h"
#include "cases/case.h"
#include "reference/pool.h"

namespace test {
namespace {

using safetensors::Tensor;
using tp::ConvAxis;
using tp::Layout;

// A case in our terms.
struct Convolution {
  tp::ConvDesc desc;
  tp::ConvWeights weights;
  std::size_t rank = 0;
  Index batch = 0;
  Index plane = 1;
  Floats x;       // channels-first
  Layout layout;  // of the case's tensors
  std::string output;
  bool causal = false;

  void set(Index ConvAxis::*field, const List& values) {
    for (std::size_t i = 0; i < rank; ++i) desc.axes[i].*field = values[i];
  }
  [[nodiscard]] Index extent(std::size_t i) const {
    return (desc.axes[i].kernel - 1) * desc.axes[i].dilation + 1;
  }
};

// What the tensors' shapes say. `names` are those of x, the kernel, the bias and y.
Convolution read_tensors(Case& c, tp::WeightFormat format, const std::array<std::string, 4>& names,
                         Index groups) {
  const Tensor& x = c.input(names[0], 3);
  const Tensor& kernel = c.input(names[1]);
  if (x.shape.size() > 4) throw std::runtime_error("the input has more than 2 spatial axes");
  if (kernel.shape.size() != x.shape.size())
    throw std::runtime_error("the kernel and the input differ in rank");
  const bool keras = format == tp::WeightFormat::keras;
  Convolution v;
  v.weights = {format, kernel.floats, c.optional_input(names[2]).floats};
  v.rank = x.shape.size() - 2;
  v.batch = x.shape[0];
  v.layout = keras ? Layout::channels_last : Layout::channels_first;
  v.output = names[3];
  for (std::size_t i = 0; i < v.rank; ++i) {
    v.desc.axes[i] = {x.shape[i + (keras ? 1 : 2)], kernel.shape[i + (keras ? 0 : 2)]};
    v.plane *= v.desc.axes[i].size;
  }
  v.desc.transposed = c.op().ends_with("ranspose");
  v.desc.groups = groups;
  v.desc.input_channels = keras ? x.shape.back() : x.shape[1];
  const Index whole = keras ? kernel.shape.back() : kernel.shape[0];
  const Index per_group = kernel.shape[keras ? v.rank : 1];
  v.desc.output_channels = v.desc.transposed ? per_group * groups : whole;
  v.desc.storage = read_storage(c);
  v.x = reference::from_layout(v.layout, v.desc.input_channels, v.plane, x.floats);
  return v;
}

// `activation` stands for a function after the layer, and causal_conv for conv1d after a pad.
Convolution read_torch(Case& c) {
  Convolution v = read_tensors(c, tp::WeightFormat::pytorch, {"input", "weight", "bias", "output"},
                               c.attribute<Index>("groups", 1));
  v.desc.activation = torch_activation(c, "activation", "linear");
  v.set(&ConvAxis::stride, per_axis(c, "stride", v.rank, {1}));
  v.set(&ConvAxis::dilation, per_axis(c, "dilation", v.rank, {1}));
  v.set(&ConvAxis::output_padding, per_axis(c, "output_padding", v.rank, {0}));
  v.causal = c.op() == "torch.causal_conv";
  if (v.causal) {
    v.desc.axes[0].pad_before = c.attribute("pad_before", v.extent(0) - 1);
  } else if (c.attribute<nlohmann::json>("padding", 0) == "same") {
    v.desc.padding = tp::Padding::same_upper;
  } else {
    for (const auto side : {&ConvAxis::pad_before, &ConvAxis::pad_after})
      v.set(side, per_axis(c, "padding", v.rank, {0}));
  }
  return v;
}

Convolution read_onnx(Case& c) {
  Convolution v =
      read_tensors(c, tp::WeightFormat::onnx, {"X", "W", "B", "Y"}, c.attribute<Index>("group", 1));
  const List& shape = c.input("W").shape;
  v.set(&ConvAxis::kernel, per_axis(c, "kernel_shape", v.rank, {shape.begin() + 2, shape.end()}));
  v.set(&ConvAxis::stride, per_axis(c, "strides", v.rank, {1}));
  v.set(&ConvAxis::dilation, per_axis(c, "dilations", v.rank, {1}));
  v.set(&ConvAxis::output_padding, per_axis(c, "output_padding", v.rank, {0}));
  const List pads = per_axis(c, "pads", 2 * v.rank, {0});
  v.set(&ConvAxis::pad_before, pads);
  v.set(&ConvAxis::pad_after, {pads.begin() + std::ssize(pads) / 2, pads.end()});
  v.desc.padding = onnx_padding(c);
  return v;
}

Convolution read_keras(Case& c) {
  Convolution v = read_tensors(c, tp::WeightFormat::keras, {"inputs", "kernel", "bias", "outputs"},
                               c.attribute<Index>("groups", 1));
  if (c.op() == "keras.DepthwiseConv") {
    v.desc.groups = v.desc.input_channels;
    v.desc.output_channels = v.desc.groups * c.attribute<Index>("depth_multiplier", 1);
  }
  if (c.flag("use_bias", true) == v.weights.bias.empty())
    throw std::runtime_error("use_bias does not match the inputs");
  v.desc.activation = keras_activation(c, "activation", "linear");
  v.set(&ConvAxis::stride, per_axis(c, "strides", v.rank, {1}));
  v.set(&ConvAxis::dilation, per_axis(c, "dilation_rate", v.rank, {1}));
  using enum tp::Padding;
  v.desc.padding = c.choice<tp::Padding>(
      "padding", {{"valid", as_given}, {"causal", as_given}, {"same", same_upper}}, "valid");
  v.causal = c.attribute<std::string>("padding", "") == "causal";
  if (v.causal) v.desc.axes[0].pad_before = v.extent(0) - 1;
  if (!v.desc.transposed || v.desc.padding != as_given) return v;
  // By default, it gives at least size * stride outputs.
  List missing;
  for (std::size_t i = 0; i < v.rank; ++i)
    missing.push_back(std::max<Index>(v.desc.axes[i].stride - v.extent(i), 0));
  v.set(&ConvAxis::output_padding, per_axis(c, "output_padding", v.rank, missing));
  return v;
}

// y is in the plan's layout.
void expect_output(Case& c, const Convolution& v, const Floats& y, const std::string& where) {
  const Index channels = v.desc.output_channels;
  const Index plane = std::ssize(y) / std::max<Index>(v.batch * channels, 1);
  const Floats first = reference::from_layout(v.desc.layout, channels, plane, y);
  c.expect(v.output, reference::to_layout(v.layout, channels, plane, first), where);
}

void run_whole(Case& c, const Convolution& v) {
  const auto plan = c.plan(tp::Conv::create(v.desc, v.weights, c.options()));
  const tp::ConvShape shape = plan.shape();
  List sizes = {v.batch};
  sizes.insert(sizes.end(), shape.output.data(), shape.output.data() + shape.rank);
  sizes.insert(v.layout == Layout::channels_last ? sizes.end() : sizes.begin() + 1,
               v.desc.output_channels);
  c.expect_shape(v.output, sizes);
  Floats y(v.batch * shape.output_values, NAN);
  Floats scratch(shape.scratch_values, NAN);
  Case::ok(plan.run(reference::to_layout(v.desc.layout, v.desc.input_channels, v.plane, v.x), y,
                    scratch));
  expect_output(c, v, y, " of " + std::string(plan.describe()));
}

// Feeds the signal in blocks of these sizes in turn. Returns all outputs, in the plan's layout.
Floats stream(const tp::StreamingConv& plan, tp::StreamingConvState& state, const Convolution& v,
              const List& blocks) {
  const Index in = v.desc.input_channels;
  const Index out = v.desc.output_channels;
  const auto relaid = [](Layout from, Layout to, Index channels, const Floats& values) {
    const Index frames = std::ssize(values) / channels;
    return reference::to_layout(to, channels, frames,
                                reference::from_layout(from, channels, frames, values));
  };
  const Floats signal = relaid(Layout::channels_first, Layout::channels_last, in, v.x);
  Floats all;
  for (Index done = 0, call = 0; done < v.plane; ++call) {
    const Index frames = std::min(blocks[call % std::ssize(blocks)], v.plane - done);
    const Floats x(signal.begin() + done * in, signal.begin() + (done + frames) * in);
    Floats y(state.output_frames(frames) * out, NAN);
    Case::ok(plan.run(relaid(Layout::channels_last, v.desc.layout, in, x), y, state));
    y = relaid(v.desc.layout, Layout::channels_last, out, y);
    all.insert(all.end(), y.begin(), y.end());
    done += frames;
  }
  return relaid(Layout::channels_last, v.desc.layout, out, all);
}

void run_stream(Case& c, const Convolution& v) {
  if (v.rank != 1 || v.batch != 1) throw std::runtime_error("a stream is one 1-D signal");
  const tp::ConvDesc& d = v.desc;
  const ConvAxis& a = d.axes[0];
  const auto plan = c.plan(
      tp::StreamingConv::create({d.layout, d.input_channels, d.output_channels, d.groups, a.kernel,
                                 a.stride, a.dilation, a.pad_before, d.activation, d.storage},
                                v.weights, c.options()));
  auto state = c.plan(plan.make_state());
  const std::string where = " of " + std::string(plan.describe());
  const Floats whole = stream(plan, state, v, {v.plane});
  expect_output(c, v, whole, where);
  for (const List& blocks : {List{1}, List{16}, List{3, 0, 37, 1, 130, 2}}) {
    state.reset();
    const std::string difference = worst_element(stream(plan, state, v, blocks), whole);
    if (!difference.empty()) {
      throw std::runtime_error(v.output + where + " changes in blocks of " +
                               safetensors::to_string(blocks) + ", " + difference);
    }
  }
}

// `transpose_a` and `transpose_b` stand for .mT before the product.
void run_matmul(Case& c) {
  const Tensor& a = c.input("input", 2);
  const Tensor& b = c.input("other", 2);
  tp::MatMulDesc desc = {.transpose_a = c.flag("transpose_a", false),
                         .transpose_b = c.flag("transpose_b", false)};
  desc.m = a.shape.rbegin()[desc.transpose_a ? 0 : 1];
  desc.k = a.shape.rbegin()[desc.transpose_a ? 1 : 0];
  desc.n = b.shape.rbegin()[desc.transpose_b ? 1 : 0];
  const List& batched = a.shape.size() > b.shape.size() ? a.shape : b.shape;
  Index values = desc.m * desc.n;
  for (const Index size : std::span(batched).first(batched.size() - 2)) values *= size;
  c.attempt([&] {
    const auto plan = c.plan(tp::MatMul::create(desc, c.options()));
    Floats y(values, NAN);
    Floats scratch(plan.scratch_values(), NAN);
    Case::ok(plan.run(a.floats, b.floats, y, scratch));
    c.expect("output", y);
  });
}

}  // namespace

bool run_conv_case(Case& c) {
  if (c.op() == "torch.matmul") {
    run_matmul(c);
    return true;
  }
  const std::map<std::string, Convolution (*)(Case&)> readers = {
      {"torch.conv", read_torch},          {"torch.conv_transpose", read_torch},
      {"torch.causal_conv", read_torch},   {"onnx.Conv", read_onnx},
      {"onnx.ConvTranspose", read_onnx},   {"keras.Conv", read_keras},
      {"keras.ConvTranspose", read_keras}, {"keras.DepthwiseConv", read_keras}};
  if (!readers.contains(c.op())) return false;
  Convolution v = readers.at(c.op())(c);
  for (const Layout layout : {Layout::channels_first, Layout::channels_last}) {
    v.desc.layout = layout;
    c.attempt([&] { run_whole(c, v); });
    if (v.causal) c.attempt([&] { run_stream(c, v); });
  }
  return true;
}

}  // namespace test
