// Each op as the ONNX nodes that an exporter would write, run by ONNX Runtime.
#include "bench/peers/onnxruntime.h"

#include <utility>

#include "bench/peers/gates.h"
#include "bench/peers/onnx_session.h"

namespace bench::onnx {
namespace {

Call recurrent(Problem& p, int threads) {
  constexpr const char* kDirections[] = {"forward", "reverse", "bidirectional"};
  const bool lstm = p.op == "lstm";
  const bool gru = p.op == "gru";
  const Index directions = std::ssize(p.in) / 4;
  const std::vector<std::size_t> order = lstm  ? std::vector<std::size_t>{0, 3, 1, 2}
                                         : gru ? std::vector<std::size_t>{1, 0, 2}
                                               : std::vector<std::size_t>{0};
  const Index columns = std::ssize(order) * p.n;
  std::vector<float> bias;
  for (std::size_t i = 3; i < p.in.size(); i += 4) {
    append_gates(bias, p.in[i], order);
    append_gates(bias, p.in[i + 1], order);
  }
  OnnxGraph g;
  g.attribute("hidden_size", p.n);
  g.attribute("direction", kDirections[static_cast<int>(p.layer.direction)]);
  if (gru) g.attribute("linear_before_reset", 1);
  g.constant("W", {directions, columns, p.k}, gathered_gates(p, 0, order));
  g.constant("R", {directions, columns, p.n}, gathered_gates(p, 1, order));
  g.constant("B", {directions, 2 * columns}, bias);
  g.bind(true, "X", {p.steps, p.rows, p.k}, p.in[0]);
  g.bind(false, "Y", {p.steps, directions, p.rows, p.n}, p.out);
  const Shape state = {directions, p.rows, p.n};
  g.bind(true, "h0", state);
  g.bind(false, "h", state);
  if (lstm) {
    g.bind(true, "c0", state);
    g.bind(false, "c", state);
    g.node("LSTM", {"X", "W", "R", "B", "", "h0", "c0"}, {"Y", "h", "c"});
  } else {
    g.node(gru ? "GRU" : "RNN", {"X", "W", "R", "B", "", "h0"}, {"Y", "h"});
  }
  return g.finish(threads);
}

// ONNX has directions outside the batch; the other contestants have them inside.
Call recurrent_in_our_layout(Problem& p, int threads) {
  if (p.in.size() < 9 || p.rows == 1) return recurrent(p, threads);
  // Only the first call, which is checked and not timed, is rearranged.
  return [&p, call = recurrent(p, threads), first = std::make_shared<bool>(true)] {
    call();
    if (!std::exchange(*first, false)) return;
    const std::vector<float> y(p.out.begin(), p.out.end());
    for (Index row = 0; row < p.steps * 2 * p.rows; ++row) {
      std::copy_n(
          &y[row * p.n], p.n,
          &p.out[((row / (2 * p.rows) * p.rows + row % p.rows) * 2 + row / p.rows % 2) * p.n]);
    }
  };
}

// Its pooling is channels-first, so channels-last data is transposed before and after.
Call pool(Problem& p, int threads, bool global, GraphOptimizationLevel level) {
  const bool last = p.pool.layout == tp::Layout::channels_last;
  const auto rank = static_cast<Index>(p.pool_shape.rank);
  Shape in = {p.rows}, out = in, to_first = {0, rank + 1}, to_last = {0};
  Shape kernel, stride, dilation, pads(2 * rank);
  for (Index i = 0; i < rank; ++i) {
    const tp::PoolAxis& a = p.pool.axes[i];
    in.push_back(a.size);
    out.push_back(p.pool_shape.output[i]);
    to_first.push_back(i + 1);
    to_last.push_back(i + 2);
    kernel.push_back(a.kernel);
    stride.push_back(a.stride);
    dilation.push_back(a.dilation);
    pads[i] = pads[rank + i] = a.pad_before;
  }
  to_last.push_back(1);
  for (Shape* shape : {&in, &out}) shape->insert(last ? shape->end() : shape->begin() + 1, p.n);
  OnnxGraph g;
  g.bind(true, "X", in, p.in[0]);
  g.bind(false, "Y", out, p.out);
  if (last) {
    g.attribute("perm", to_first);
    g.node("Transpose", {"X"}, {"first"});
  }
  if (!global) {
    g.attribute("kernel_shape", kernel);
    g.attribute("strides", stride);
    g.attribute("pads", pads);
    if (std::ranges::max(dilation) > 1) g.attribute("dilations", dilation);
  }
  const std::string op =
      std::string(global ? "Global" : "") + (p.op == "maxpool" ? "MaxPool" : "AveragePool");
  g.node(op.c_str(), {last ? "first" : "X"}, {last ? "pooled" : "Y"});
  if (last) {
    g.attribute("perm", to_last);
    g.node("Transpose", {"pooled"});
  }
  return g.finish(threads, level);
}

Call reduction(Problem& p, int threads, const char* op, Shape shape, Index axis) {
  OnnxGraph g;
  g.bind(true, "X", shape, p.in[0]);
  shape[axis] = 1;
  g.bind(false, "Y", shape, p.out);
  g.constant("axes", {axis});
  g.node(op, {"X", "axes"});
  return g.finish(threads);
}

Ways pool_ways(Problem& p, int threads) {
  if (p.backward || p.pool.layout > tp::Layout::channels_last) return {};
  Ways ways;
  for (const bool global : std::set{false, p.pools_whole_plane()}) {
    const std::string name = global ? "global pooling" : "pooling";
    ways.push_back({name, [=, &p] { return pool(p, threads, global, ORT_ENABLE_EXTENDED); }});
    // The highest level converts to a blocked layout and back, which may or may not pay.
    ways.push_back(
        {name + ", blocked", [=, &p] { return pool(p, threads, global, ORT_ENABLE_ALL); }});
  }
  if (!p.pools_whole_plane()) return ways;
  const char* op = p.op == "maxpool" ? "ReduceMax" : "ReduceMean";
  const Shape shape = p.pool.layout == tp::Layout::channels_last ? Shape{p.rows, p.k, p.n}
                                                                 : Shape{p.rows * p.n, p.k};
  ways.push_back({op, [=, &p] { return reduction(p, threads, op, shape, 1); }});
  return ways;
}

Call dense(Problem& p, int threads, bool by_gemm) {
  std::vector<float> weights(p.in[1].size());
  for (Index i = 0; i < p.k * p.n; ++i) weights[i] = p.in[1][i % p.n * p.k + i / p.n];
  OnnxGraph g;
  g.bind(true, "X", {p.rows, p.k}, p.in[0]);
  g.bind(false, "Y", {p.rows, p.n}, p.out);
  g.constant("W", {p.k, p.n}, weights);
  g.constant("B", {p.n}, p.in[2]);
  if (by_gemm) {
    g.node("Gemm", {"X", "W", "B"});
    return g.finish(threads);
  }
  g.node("MatMul", {"X", "W"}, {"product"});
  g.node("Add", {"product", "B"});
  // Optimising would make a Gemm of these too.
  return g.finish(threads, ORT_DISABLE_ALL);
}

// The elementwise ops, and SGD.
Call elementwise(Problem& p, int threads) {
  struct Step {
    const char* op;
    std::vector<std::string> inputs;
  };
  // X and W are the inputs, A is a scalar, Z is the output as it was, and T the first step's
  // result.
  const std::map<std::string, std::vector<Step>> formulas = {
      {"add", {{"Add", {"X", "W"}}}},
      {"sub", {{"Sub", {"X", "W"}}}},
      {"mul", {{"Mul", {"X", "W"}}}},
      {"add_relu", {{"Add", {"X", "W"}}, {"Relu", {"T"}}}},
      {"mul_add", {{"Mul", {"X", "W"}}, {"Add", {"Z", "T"}}}},
      {"scale", {{"Mul", {"X", "A"}}}},
      {"add_scalar", {{"Add", {"X", "A"}}}},
      {"scale_add", {{"Mul", {"X", "A"}}, {"Add", {"Z", "T"}}}},
      {"relu", {{"Relu", {"X"}}}},
      {"square", {{"Mul", {"X", "X"}}}},
      {"identity", {{"Identity", {"X"}}}},
      {"exp", {{"Exp", {"X"}}}},
      {"sigmoid", {{"Sigmoid", {"X"}}}},
      {"tanh", {{"Tanh", {"X"}}}},
      {"sgd", {{"Mul", {"X", "A"}}, {"Sub", {"Z", "T"}}}}};
  const std::vector<Step>& steps = formulas.at(p.op);
  OnnxGraph g;
  g.bind(true, "X", {p.n}, p.in[0]);
  if (p.in.size() == 2) g.bind(true, "W", {p.n}, p.in[1]);
  if (steps.back().inputs[0] == "Z") g.bind(true, "Z", {p.n}, p.out);
  if (steps[0].inputs.back() == "A") g.constant("A", {1}, {p.op == "sgd" ? 0.01f : 0.5f});
  g.bind(false, "Y", {p.n}, p.out);
  for (const Step& step : steps) g.node(step.op, step.inputs, {&step == &steps.back() ? "Y" : "T"});
  return g.finish(threads);
}

Call on_rows(Problem& p, int threads) {
  const std::string& op = p.op;
  if (op == "sequence_pool") return reduction(p, threads, "ReduceMean", {p.rows, p.n}, 0);
  OnnxGraph g;
  const auto bind = [&](const Shape& in, const Shape& out) {
    g.bind(true, "X", in, p.in[0]);
    g.bind(false, "Y", out, p.out);
  };
  const bool last = p.pool.layout == tp::Layout::channels_last;
  if (op.ends_with("softmax")) {
    const Shape shape = p.k > 1 ? Shape{p.rows, p.n, p.k} : Shape{p.rows, p.n};
    bind(shape, shape);
    g.attribute("axis", 1);
    g.node(op == "softmax" ? "Softmax" : "LogSoftmax", {"X"});
  } else if (op == "rms_norm") {
    bind({p.rows, p.n}, {p.rows, p.n});
    g.constant("scale", {p.n}, p.in[1]);
    g.node("SimplifiedLayerNormalization", {"X", "scale"});
  } else if (op == "layer_norm") {
    bind({p.rows, p.n}, {p.rows, p.n});
    g.constant("scale", {p.n}, p.in[1]);
    g.constant("bias", {p.n}, p.in[2]);
    g.node("LayerNormalization", {"X", "scale", "bias"});
  } else if (op == "abs_sum") {
    bind({p.n}, {1});
    g.constant("start", {0});
    g.constant("end", {p.n});
    g.constant("step", {p.k});
    g.node("Slice", {"X", "start", "end", "start", "step"}, {"some"});
    g.node("ReduceL1", {"some"});
  } else if (op == "broadcast_rows") {
    bind({1, p.n}, {p.rows, p.n});
    g.constant("shape", {p.rows, p.n});
    g.node("Expand", {"X", "shape"});
  } else if (op == "embedding_pool") {
    bind({p.k, p.n}, {1, p.n});
    g.constant("indices", p.indices);
    g.constant("axes", {0});
    g.node("Gather", {"X", "indices"}, {"rows"});
    g.node("ReduceSum", {"rows", "axes"});
  } else if (op == "channel_scale" && p.pool.layout <= tp::Layout::channels_last) {
    const Shape shape = last ? Shape{p.rows, p.k, p.n} : Shape{p.rows, p.n, p.k};
    bind(shape, shape);
    g.bind(true, "scales", last ? Shape{p.rows, 1, p.n} : Shape{p.rows, p.n, 1}, p.in[1]);
    g.node("Mul", {"X", "scales"});
  } else if (op == "reorder" && last) {
    bind({p.rows, p.n, p.k}, {p.rows, p.k, p.n});
    g.attribute("perm", Shape{0, 2, 1});
    g.node("Transpose", {"X"});
  } else {
    return {};
  }
  return g.finish(threads);
}

// Every combination of the choices.
Ways network_ways(NetworkCase& c, int threads) {
  std::vector<SessionWay> all = {{.threads = threads}};
  const auto vary = [&](const auto& change) {
    for (SessionWay way : std::vector(all)) {
      change(way);
      all.push_back(way);
    }
  };
  for (const auto choice : {&SessionWay::blocked, &SessionWay::arena, &SessionWay::bound,
                            &SessionWay::flushes_subnormals})
    vary([&](SessionWay& way) { way.*choice = !(way.*choice); });
  try {
    if (const Axes axes = named_axes(c); !axes.empty())
      vary([&](SessionWay& way) { way.axes = axes; });
  } catch (const Ort::Exception& refusal) {
    std::fprintf(stderr, "onnxruntime cannot load this model: %s\n", refusal.what());
    return {};
  }
  Ways ways;
  for (const SessionWay& way : all)
    ways.push_back({way.name(), [way, &c] { return session_call(c, way); }});
  return ways;
}

Ways all_ways(Problem& p, int threads) {
  if (p.network) return network_ways(*p.network, threads);
  if (p.formula || p.uneven) return {};
  if (p.family == Family::formula) return activation_ways(p, threads);
  if (p.family == Family::reduction) return reduction_ways(p, threads);
  if (p.op == "embedding_bag") return bag_ways(p, threads);
  if (p.family == Family::pool) return pool_ways(p, threads);
  if (p.family == Family::conv) return conv_ways(p, threads);
  if (p.family == Family::matmul) return matmul_ways(p, threads);
  if (p.family == Family::dense) {
    return {{"Gemm", [=, &p] { return dense(p, threads, true); }},
            {"MatMul, Add", [=, &p] { return dense(p, threads, false); }}};
  }
  const auto make = p.family == Family::recurrent                      ? recurrent_in_our_layout
                    : p.family == Family::elementwise || p.op == "sgd" ? elementwise
                                                                       : on_rows;
  return {{"graph", [=, &p] { return make(p, threads); }}};
}

Ways ways(Problem& p, int threads) {
  Ways all = all_ways(p, threads);
  // Its workers sleep between calls here, and a short call may not repay waking them.
  for (const Way& alone : threads > 1 ? all_ways(p, 1) : Ways())
    all.push_back({alone.name + ", on one thread", alone.make});
  return unless_refused<Ort::Exception>("onnxruntime", all);
}

}  // namespace
}  // namespace bench::onnx

bench::Peer bench::onnxruntime_peer() {
  return {"onnxruntime", Ort::GetVersionString(), onnx::ways, onnx::seconds_to_open};
}
