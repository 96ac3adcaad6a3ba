// Activations, reductions and embedding bags in ONNX Runtime.
#include "bench/peers/onnxruntime.h"

namespace bench::onnx {
namespace {

Call reduction(Problem& p, int threads) {
  const std::map<std::string, const char*> ops = {{"sum", "ReduceSum"}, {"mean", "ReduceMean"},
                                                  {"max", "ReduceMax"}, {"min", "ReduceMin"},
                                                  {"argmax", "ArgMax"}, {"argmin", "ArgMin"}};
  Shape shape = p.k > 1 ? Shape{p.rows, p.n, p.k} : Shape{p.rows, p.n};
  OnnxGraph g;
  g.bind(true, "X", shape, p.in[0]);
  shape[1] = 1;
  if (p.positions.empty()) {
    g.bind(false, "Y", shape, p.out);
    g.constant("axes", {1});
    g.node(ops.at(p.op), {"X", "axes"});
  } else {
    g.bind_buffer(false, "Y", shape, std::span(p.positions));
    g.attribute("axis", 1);
    g.node(ops.at(p.op), {"X"});
  }
  return g.finish(threads);
}

Call bags(Problem& p, int threads) {
  constexpr const char* kOps[] = {"ReduceSum", "ReduceMean", "ReduceMax"};
  OnnxGraph g;
  g.bind(true, "table", {p.k, p.n}, p.in[0]);
  g.bind_buffer(true, "indices", {p.rows, p.steps}, std::span(p.indices));
  g.bind(false, "Y", {p.rows, 1, p.n}, p.out);
  g.constant("axes", {1});
  g.node("Gather", {"table", "indices"}, {"rows"});
  g.node(kOps[static_cast<int>(p.bag)], {"rows", "axes"});
  return g.finish(threads);
}

Call activation(Problem& p, int threads) {
  OnnxGraph g;
  g.bind(true, "X", {p.n}, p.in[0]);
  g.bind(false, "Y", {p.n}, p.out);
  activate(g, p.activation, "X", "Y");
  return g.finish(threads);
}

}  // namespace

void activate(OnnxGraph& g, tp::ActivationKind kind, const std::string& x, const std::string& y) {
  using enum tp::ActivationKind;
  if (kind == silu) {
    g.node("Sigmoid", {x}, {"gate"});
    g.node("Mul", {x, "gate"}, {y});
  } else if (kind == clamp) {
    g.constant("low", {}, {0.0f});
    g.constant("high", {}, {6.0f});
    g.node("Clip", {x, "low", "high"}, {y});
  } else {
    const std::map<tp::ActivationKind, const char*> ops = {
        {relu, "Relu"},      {sigmoid, "Sigmoid"},      {tanh, "Tanh"}, {gelu, "Gelu"},
        {gelu_tanh, "Gelu"}, {hard_swish, "HardSwish"}, {selu, "Selu"}};
    if (kind == gelu_tanh) g.attribute("approximate", "tanh");
    g.node(ops.at(kind), {x}, {y});
  }
}

Ways activation_ways(Problem& p, int threads) {
  return {{"graph", [=, &p] { return activation(p, threads); }}};
}

Ways reduction_ways(Problem& p, int threads) {
  return {{"graph", [=, &p] { return reduction(p, threads); }}};
}

Ways bag_ways(Problem& p, int threads) {
  return {{"graph", [=, &p] { return bags(p, threads); }}};
}

}  // namespace bench::onnx
