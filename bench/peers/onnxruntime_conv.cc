// Convolution and the product of two run-time matrices in ONNX Runtime.
#include "bench/peers/onnxruntime.h"

namespace bench::onnx {
namespace {

// Its convolution is channels-first, so channels-last data is transposed before and after. Only
// 2-D convolutions get its blocked layout, so a 1-D one can be given `as_image`, of one row.
Call conv(Problem& p, int threads, bool as_image, GraphOptimizationLevel level) {
  const tp::ConvDesc& c = p.conv;
  std::vector<tp::ConvAxis> axes(c.axes, c.axes + p.conv_shape.rank);
  Shape out(p.conv_shape.output.data(), p.conv_shape.output.data() + p.conv_shape.rank);
  if (as_image) {
    axes.insert(axes.begin(), {.size = 1});
    out.insert(out.begin(), 1);
  }
  const Index rank = std::ssize(axes);
  Shape weights = c.transposed ? Shape{c.input_channels, c.output_channels / c.groups}
                               : Shape{c.output_channels, c.input_channels / c.groups};
  Shape in, kernel, stride, dilation, pads(2 * rank);
  for (Index i = 0; i < rank; ++i) {
    in.push_back(axes[i].size);
    weights.push_back(axes[i].kernel);
    kernel.push_back(axes[i].kernel);
    stride.push_back(axes[i].stride);
    dilation.push_back(axes[i].dilation);
    pads[i] = pads[rank + i] = axes[i].pad_before;
  }
  const bool last = c.layout == tp::Layout::channels_last;
  in.insert(last ? in.end() : in.begin(), c.input_channels);
  out.insert(last ? out.end() : out.begin(), c.output_channels);
  for (Shape* shape : {&in, &out}) shape->insert(shape->begin(), p.rows);

  OnnxGraph g;
  g.bind(true, "X", in, p.in[0]);
  g.bind(false, "Y", out, p.out);
  g.constant("W", weights, p.in[1]);
  g.constant("B", {c.output_channels}, p.in[2]);
  if (last) {
    g.attribute("perm", rank == 1 ? Shape{0, 2, 1} : Shape{0, 3, 1, 2});
    g.node("Transpose", {"X"}, {"first"});
  }
  g.attribute("kernel_shape", kernel);
  g.attribute("strides", stride);
  g.attribute("dilations", dilation);
  g.attribute("pads", pads);
  g.attribute("group", c.groups);
  const bool activated = c.activation.kind != tp::ActivationKind::identity;
  const std::string result = last ? "result" : "Y";
  g.node(c.transposed ? "ConvTranspose" : "Conv", {last ? "first" : "X", "W", "B"},
         {activated ? "sums" : result});
  if (activated) activate(g, c.activation.kind, "sums", result);
  if (last) {
    g.attribute("perm", rank == 1 ? Shape{0, 2, 1} : Shape{0, 2, 3, 1});
    g.node("Transpose", {result});
  }
  return g.finish(threads, level);
}

// The optimiser folds the transposes into the product.
Call matmul(Problem& p, int threads, bool by_gemm) {
  const tp::MatMulDesc& d = p.matmul;
  const auto matrices = [&](Index height, Index width, bool transposed) {
    if (transposed) std::swap(height, width);
    return by_gemm ? Shape{height, width} : Shape{p.rows, height, width};
  };
  OnnxGraph g;
  g.bind(true, "A", matrices(d.m, d.k, d.transpose_a), p.in[0]);
  g.bind(true, "B", matrices(d.k, d.n, d.transpose_b), p.in[1]);
  g.bind(false, "Y", matrices(d.m, d.n, false), p.out);
  if (by_gemm) {
    g.attribute("transA", Index{d.transpose_a});
    g.attribute("transB", Index{d.transpose_b});
    g.node("Gemm", {"A", "B"});
    return g.finish(threads);
  }
  const auto operand = [&](const std::string& name, bool transposed) {
    if (!transposed) return name;
    g.attribute("perm", Shape{0, 2, 1});
    g.node("Transpose", {name}, {name + "t"});
    return name + "t";
  };
  g.node("MatMul", {operand("A", d.transpose_a), operand("B", d.transpose_b)});
  return g.finish(threads);
}

}  // namespace

Ways conv_ways(Problem& p, int threads) {
  Ways ways;
  for (const bool as_image : std::set{false, p.conv_shape.rank == 1}) {
    const std::string name = as_image ? "Conv in 2-D" : "Conv";
    ways.push_back({name, [=, &p] { return conv(p, threads, as_image, ORT_ENABLE_EXTENDED); }});
    // The highest level converts to a blocked layout and back, which may or may not pay.
    ways.push_back(
        {name + ", blocked", [=, &p] { return conv(p, threads, as_image, ORT_ENABLE_ALL); }});
  }
  return ways;
}

Ways matmul_ways(Problem& p, int threads) {
  Ways ways = {{"MatMul", [=, &p] { return matmul(p, threads, false); }}};
  if (p.rows == 1) ways.push_back({"Gemm", [=, &p] { return matmul(p, threads, true); }});
  return ways;
}

}  // namespace bench::onnx
