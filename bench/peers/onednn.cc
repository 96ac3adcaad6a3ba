// oneDNN, with weights in the layout that it asks for, a scratchpad of its own, and arguments bound
// once for its C interface.
#include <omp.h>
#include <dnnl.hpp>

#include "bench/peers/gates.h"

namespace bench {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::desc floats(const memory::dims& dims, Tag tag) {
  return {dims, memory::data_type::f32, tag};
}
memory over(const memory::desc& desc, std::span<float> data) {
  return {desc, engine(), data.data()};
}

memory packed(const memory::desc& given, std::span<float> data, const memory::desc& wanted) {
  memory from = over(given, data);
  memory to(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
  return to;
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attr;
}

Call bound_call(const dnnl::primitive_desc& desc, std::map<int, memory> memories) {
  memories[DNNL_ARG_SCRATCHPAD] = memory(desc.scratchpad_desc(), engine());
  std::vector<dnnl_exec_arg_t> arguments;
  arguments.reserve(memories.size());
  for (const auto& [key, value] : memories) arguments.push_back({key, value.get()});
  return [primitive = dnnl::primitive(desc), stream = dnnl::stream(engine()), memories, arguments] {
    dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(arguments.size()),
                           arguments.data());
  };
}

std::vector<Call> recurrent(Problem& p) {
  const bool lstm = p.op == "lstm";
  const bool gru = p.op == "gru";
  const Index directions = std::ssize(p.in) / 4;
  const std::vector<std::size_t> order = lstm  ? std::vector<std::size_t>{0, 1, 2, 3}
                                         : gru ? std::vector<std::size_t>{1, 0, 2}
                                               : std::vector<std::size_t>{0};
  const Index gates = std::ssize(order);
  // One bias per gate; a GRU has a fourth, for the candidate's recurrent part.
  const std::vector<float> input_bias = gathered_gates(p, 2, order);
  const std::vector<float> recurrent_bias = gathered_gates(p, 3, order);
  const Index biases = gru ? 4 : gates;
  std::vector<float> bias(directions * biases * p.n);
  for (Index i = 0; i < std::ssize(input_bias); ++i) {
    const Index at = i / (gates * p.n) * biases * p.n + i % (gates * p.n);
    bias[at] += input_bias[i];
    bias[at + (gru && i / p.n % 3 == 2 ? p.n : 0)] += recurrent_bias[i];
  }

  constexpr dnnl::rnn_direction kDirections[] = {dnnl::rnn_direction::unidirectional_left2right,
                                                 dnnl::rnn_direction::unidirectional_right2left,
                                                 dnnl::rnn_direction::bidirectional_concat};
  const auto direction = kDirections[static_cast<int>(p.layer.direction)];
  const auto x = floats({p.steps, p.rows, p.k}, Tag::tnc);
  const auto y = floats({p.steps, p.rows, directions * p.n}, Tag::tnc);
  const auto s = floats({1, directions, p.rows, p.n}, Tag::ldnc);
  const auto b = floats({1, directions, biases, p.n}, Tag::ldgo);
  const auto w = [&](Index depth, Tag tag) {
    return floats({1, directions, depth, gates, p.n}, tag);
  };
  const auto wx = w(p.k, Tag::any);
  const auto wh = w(p.n, Tag::any);
  dnnl::rnn_primitive_desc_base desc;
  if (lstm) {
    desc = dnnl::lstm_forward::primitive_desc(engine(), kInference, direction, x, s, s, wx, wh, b,
                                              y, s, s, attributes());
  } else if (gru) {
    desc = dnnl::lbr_gru_forward::primitive_desc(engine(), kInference, direction, x, s, wx, wh, b,
                                                 y, s, attributes());
  } else {
    desc =
        dnnl::vanilla_rnn_forward::primitive_desc(engine(), kInference, algorithm::eltwise_tanh,
                                                  direction, x, s, wx, wh, b, y, s, attributes());
  }
  std::vector<float> zeros(directions * p.rows * p.n);
  std::vector<float> input = gathered_gates(p, 0, order);
  std::vector<float> hidden = gathered_gates(p, 1, order);
  std::map<int, memory> memories = {
      {DNNL_ARG_SRC_LAYER, over(x, p.in[0])},
      {DNNL_ARG_DST_LAYER, over(y, p.out)},
      {DNNL_ARG_SRC_ITER, packed(s, zeros, s)},
      {DNNL_ARG_DST_ITER, packed(s, zeros, s)},
      {DNNL_ARG_BIAS, packed(b, bias, b)},
      {DNNL_ARG_WEIGHTS_LAYER, packed(w(p.k, Tag::ldgoi), input, desc.weights_layer_desc())},
      {DNNL_ARG_WEIGHTS_ITER, packed(w(p.n, Tag::ldgoi), hidden, desc.weights_iter_desc())}};
  if (lstm)
    memories.insert(
        {{DNNL_ARG_SRC_ITER_C, packed(s, zeros, s)}, {DNNL_ARG_DST_ITER_C, packed(s, zeros, s)}});
  return {bound_call(desc, memories)};
}

std::vector<Call> pool(Problem& p) {
  constexpr Tag kTags[4][3] = {{Tag::ncw, Tag::nchw, Tag::ncdhw},
                               {Tag::nwc, Tag::nhwc, Tag::ndhwc},
                               {Tag::nCw8c, Tag::nChw8c, Tag::nCdhw8c},
                               {Tag::nCw16c, Tag::nChw16c, Tag::nCdhw16c}};
  memory::dims in = {p.rows, p.n};
  memory::dims out = in;
  memory::dims kernel, stride, dilation, pad;
  for (std::size_t i = 0; i < p.pool_shape.rank; ++i) {
    const tp::PoolAxis& a = p.pool.axes[i];
    in.push_back(a.size);
    out.push_back(p.pool_shape.output[i]);
    kernel.push_back(a.kernel);
    stride.push_back(a.stride);
    dilation.push_back(a.dilation - 1);
    pad.push_back(a.pad_before);
  }
  const Tag tag = kTags[static_cast<int>(p.pool.layout)][p.pool_shape.rank - 1];
  const auto x = floats(in, tag);
  const auto y = floats(out, tag);
  const algorithm kind =
      p.op == "maxpool" ? algorithm::pooling_max : algorithm::pooling_avg_exclude_padding;
  const dnnl::pooling_forward::primitive_desc forward(
      engine(), p.backward ? dnnl::prop_kind::forward_training : kInference, kind, x, y, stride,
      kernel, dilation, pad, pad, attributes());
  if (!p.backward)
    return {
        bound_call(forward, {{DNNL_ARG_SRC, over(x, p.in[0])}, {DNNL_ARG_DST, over(y, p.out)}})};
  const memory workspace(forward.workspace_desc(), engine());
  bound_call(forward, {{DNNL_ARG_SRC, over(x, p.in[0])},
                       {DNNL_ARG_DST, memory(y, engine())},
                       {DNNL_ARG_WORKSPACE, workspace}})();
  const dnnl::pooling_backward::primitive_desc backward(engine(), kind, x, y, stride, kernel,
                                                        dilation, pad, pad, forward, attributes());
  return {bound_call(backward, {{DNNL_ARG_DIFF_DST, over(y, p.in[1])},
                                {DNNL_ARG_DIFF_SRC, over(x, p.out)},
                                {DNNL_ARG_WORKSPACE, workspace}})};
}

std::vector<Call> dense(Problem& p) {
  const auto x = floats({p.rows, p.k}, Tag::ab);
  const auto y = floats({p.rows, p.n}, Tag::ab);
  const auto call = [&](const dnnl::primitive_desc& desc, const memory::desc& given,
                        const memory::desc& bias) {
    return bound_call(desc, {{DNNL_ARG_SRC, over(x, p.in[0])},
                             {DNNL_ARG_WEIGHTS, packed(given, p.in[1], desc.weights_desc(0))},
                             {DNNL_ARG_BIAS, over(bias, p.in[2])},
                             {DNNL_ARG_DST, over(y, p.out)}});
  };
  const auto row = floats({1, p.n}, Tag::ab);
  const auto vector = floats({p.n}, Tag::a);
  return {call(dnnl::matmul::primitive_desc(engine(), x, floats({p.k, p.n}, Tag::any), row, y,
                                            attributes()),
               floats({p.k, p.n}, Tag::ba), row),
          call(dnnl::inner_product_forward::primitive_desc(
                   engine(), kInference, x, floats({p.n, p.k}, Tag::any), vector, y, attributes()),
               floats({p.n, p.k}, Tag::ab), vector)};
}

std::vector<Call> on_rows(Problem& p) {
  const std::map<std::string, algorithm> unary = {{"relu", algorithm::eltwise_relu},
                                                  {"square", algorithm::eltwise_square},
                                                  {"exp", algorithm::eltwise_exp},
                                                  {"sigmoid", algorithm::eltwise_logistic},
                                                  {"tanh", algorithm::eltwise_tanh}};
  const std::map<std::string, algorithm> binary = {{"add", algorithm::binary_add},
                                                   {"add_relu", algorithm::binary_add},
                                                   {"sub", algorithm::binary_sub},
                                                   {"mul", algorithm::binary_mul}};
  const auto m = floats({p.rows, p.n}, Tag::ab);
  std::map<int, memory> memories = {{DNNL_ARG_SRC, over(m, p.in[0])},
                                    {DNNL_ARG_DST, over(m, p.out)}};
  dnnl::primitive_attr attr = attributes();
  if (unary.contains(p.op))
    return {bound_call(dnnl::eltwise_forward::primitive_desc(engine(), kInference, unary.at(p.op),
                                                             m, m, 0.0f, 0.0f, attr),
                       memories)};
  if (p.op == "softmax")
    return {bound_call(dnnl::softmax_forward::primitive_desc(
                           engine(), kInference, algorithm::softmax_accurate, m, m, 1, attr),
                       memories)};
  if (p.op == "layer_norm") {
    memories.insert({{DNNL_ARG_SCALE, over(floats({p.n}, Tag::a), p.in[1])},
                     {DNNL_ARG_SHIFT, over(floats({p.n}, Tag::a), p.in[2])}});
    const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
    return {bound_call(dnnl::layer_normalization_forward::primitive_desc(engine(), kInference, m, m,
                                                                         1e-5f, flags, attr),
                       memories)};
  }
  if (!binary.contains(p.op)) return {};
  dnnl::post_ops after;
  if (p.op == "add_relu") after.append_eltwise(algorithm::eltwise_relu, 0, 0);
  attr.set_post_ops(after);
  memories[DNNL_ARG_SRC_1] = over(m, p.in[1]);
  return {
      bound_call(dnnl::binary::primitive_desc(engine(), binary.at(p.op), m, m, m, attr), memories)};
}

std::vector<Call> calls(Problem& p, int threads) {
  omp_set_num_threads(threads);
  try {
    return p.family == Family::recurrent ? recurrent(p)
           : p.family == Family::pool    ? pool(p)
           : p.family == Family::dense   ? dense(p)
                                         : on_rows(p);
  } catch (const dnnl::error& refusal) {
    std::fprintf(stderr, "onednn cannot run this case: %s\n", refusal.what());
    return {};
  }
}

}  // namespace

Peer onednn_peer() {
  const dnnl::version_t* v = dnnl::version();
  return {
      "onednn",
      std::to_string(v->major) + "." + std::to_string(v->minor) + "." + std::to_string(v->patch),
      calls};
}

}  // namespace bench
