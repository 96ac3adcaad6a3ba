// Recurrent layers, pooling, dense layers and the vector ops in oneDNN.
#include "bench/peers/onednn.h"

#include <omp.h>

#include <algorithm>

#include "bench/peers/gates.h"

namespace bench::onednn {
namespace {

Call recurrent(Problem& p) {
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
  return bound_call(desc, memories);
}

// Of the case's batch and channels, with its input's spatial sizes or its output's.
memory::desc image(const Problem& p, tp::Layout layout, bool pooled = false) {
  constexpr Tag kTags[4][3] = {{Tag::ncw, Tag::nchw, Tag::ncdhw},
                               {Tag::nwc, Tag::nhwc, Tag::ndhwc},
                               {Tag::nCw8c, Tag::nChw8c, Tag::nCdhw8c},
                               {Tag::nCw16c, Tag::nChw16c, Tag::nCdhw16c}};
  memory::dims dims = {p.rows, p.n};
  for (std::size_t i = 0; i < p.pool_shape.rank; ++i)
    dims.push_back(pooled ? p.pool_shape.output[i] : p.pool.axes[i].size);
  return floats(dims, kTags[static_cast<int>(layout)][p.pool_shape.rank - 1]);
}

// Pools in `layout`, between two reorders if that is not the case's own.
Call pool(Problem& p, tp::Layout layout) {
  memory::dims kernel, stride, dilation, pad;
  for (const tp::PoolAxis& a : std::span(p.pool.axes).first(p.pool_shape.rank)) {
    kernel.push_back(a.kernel);
    stride.push_back(a.stride);
    dilation.push_back(a.dilation - 1);
    pad.push_back(a.pad_before);
  }
  const auto x = image(p, layout);
  const auto y = image(p, layout, true);
  const bool direct = layout == p.pool.layout;
  const memory given = over(image(p, p.pool.layout, p.backward), p.in[p.backward ? 1 : 0]);
  const memory wanted = over(image(p, p.pool.layout, !p.backward), p.out);
  const memory from = direct ? given : memory(p.backward ? y : x, engine());
  const memory to = direct ? wanted : memory(p.backward ? x : y, engine());
  const algorithm kind =
      p.op == "maxpool" ? algorithm::pooling_max : algorithm::pooling_avg_exclude_padding;
  const dnnl::pooling_forward::primitive_desc forward(
      engine(), p.backward ? dnnl::prop_kind::forward_training : kInference, kind, x, y, stride,
      kernel, dilation, pad, pad, attributes());
  Call call;
  if (p.backward) {
    const memory workspace(forward.workspace_desc(), engine());
    bound_call(forward, {{DNNL_ARG_SRC, packed(image(p, p.pool.layout), p.in[0], x)},
                         {DNNL_ARG_DST, memory(y, engine())},
                         {DNNL_ARG_WORKSPACE, workspace}})();
    call = bound_call(
        dnnl::pooling_backward::primitive_desc(engine(), kind, x, y, stride, kernel, dilation, pad,
                                               pad, forward, attributes()),
        {{DNNL_ARG_DIFF_DST, from}, {DNNL_ARG_DIFF_SRC, to}, {DNNL_ARG_WORKSPACE, workspace}});
  } else {
    call = bound_call(forward, {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
  }
  if (direct) return call;
  return [before = reorder(given, from), call, after = reorder(to, wanted)] {
    before();
    call();
    after();
  };
}

Call reduction(Problem& p, algorithm kind, const memory::desc& x, const memory::desc& y) {
  return bound_call(dnnl::reduction::primitive_desc(engine(), kind, x, y, 1, 0, attributes()),
                    {{DNNL_ARG_SRC, over(x, p.in[0])}, {DNNL_ARG_DST, over(y, p.out)}});
}

Ways pool_ways(Problem& p) {
  Ways ways = {{"pooling", [&p] { return pool(p, p.pool.layout); }}};
  if (p.pools_whole_plane()) {
    const algorithm kind = p.op == "maxpool" ? algorithm::reduction_max : algorithm::reduction_mean;
    ways.push_back({"reduction", [&p, kind] {
                      return reduction(p, kind, image(p, p.pool.layout),
                                       image(p, p.pool.layout, true));
                    }});
  }
  if (p.pool.layout != tp::Layout::channels_first) return ways;
  // Without AVX-512, its own channels-first pooling is a plain loop.
  for (const auto& other : {std::pair(tp::Layout::channels_last, "nhwc"),
                            {tp::Layout::blocked8, "nchw8c"},
                            {tp::Layout::blocked16, "nchw16c"}}) {
    ways.push_back({std::string("reorder, pool in ") + other.second + ", reorder",
                    [&p, layout = other.first] { return pool(p, layout); }});
  }
  return ways;
}

Call dense(Problem& p, bool by_matmul) {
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
  if (by_matmul)
    return call(dnnl::matmul::primitive_desc(engine(), x, floats({p.k, p.n}, Tag::any), row, y,
                                             attributes()),
                floats({p.k, p.n}, Tag::ba), row);
  return call(dnnl::inner_product_forward::primitive_desc(
                  engine(), kInference, x, floats({p.n, p.k}, Tag::any), vector, y, attributes()),
              floats({p.n, p.k}, Tag::ab), vector);
}

// It cannot prepack, but a call costs less than a primitive's.
Call sgemm(Problem& p) {
  return [&p] {
    for (Index r = 0; r < p.rows; ++r) std::copy_n(p.in[2].data(), p.n, &p.out[r * p.n]);
    dnnl_sgemm('N', 'T', p.rows, p.n, p.k, 1, p.in[0].data(), p.k, p.in[1].data(), p.k, 1,
               p.out.data(), p.n);
  };
}

Call mean_by_sgemm(Problem& p) {
  return [&p, shares = std::vector<float>(p.rows, 1 / static_cast<float>(p.rows))] {
    dnnl_sgemm('N', 'N', 1, p.n, p.rows, 1, shares.data(), p.rows, p.in[0].data(), p.n, 0,
               p.out.data(), p.n);
  };
}

Call binary(Problem& p, algorithm kind, const memory::desc& x, const memory::desc& y) {
  dnnl::post_ops after;
  if (p.op == "add_relu") after.append_eltwise(algorithm::eltwise_relu, 0, 0);
  dnnl::primitive_attr attr = attributes();
  attr.set_post_ops(after);
  return bound_call(dnnl::binary::primitive_desc(engine(), kind, x, y, x, attr),
                    {{DNNL_ARG_SRC_0, over(x, p.in[0])},
                     {DNNL_ARG_SRC_1, over(y, p.in[1])},
                     {DNNL_ARG_DST, over(x, p.out)}});
}

Call on_rows(Problem& p) {
  const std::map<std::string, Unary> unary = {{"scale", {algorithm::eltwise_linear, 0.5f}},
                                              {"add_scalar", {algorithm::eltwise_linear, 1, 0.5f}},
                                              {"relu", {algorithm::eltwise_relu}},
                                              {"square", {algorithm::eltwise_square}},
                                              {"exp", {algorithm::eltwise_exp}},
                                              {"sigmoid", {algorithm::eltwise_logistic}},
                                              {"tanh", {algorithm::eltwise_tanh}}};
  const std::map<std::string, algorithm> pairs = {{"add", algorithm::binary_add},
                                                  {"add_relu", algorithm::binary_add},
                                                  {"sub", algorithm::binary_sub},
                                                  {"mul", algorithm::binary_mul}};
  const std::map<std::string, algorithm> reductions = {
      {"sum", algorithm::reduction_sum},
      {"max", algorithm::reduction_max},
      {"sequence_pool", algorithm::reduction_mean}};
  const auto m = p.op == "softmax" && p.k > 1 ? floats({p.rows, p.n, p.k}, Tag::abc)
                                              : floats({p.rows, p.n}, Tag::ab);
  if (pairs.contains(p.op)) return binary(p, pairs.at(p.op), m, m);
  if (reductions.contains(p.op))
    return reduction(p, reductions.at(p.op), m, floats({1, std::ssize(p.out)}, Tag::ab));
  if (p.op == "reorder")
    return reorder(over(image(p, tp::Layout::channels_first), p.in[0]),
                   over(image(p, p.pool.layout), p.out));
  if (p.op == "channel_scale") {
    const auto x = image(p, p.pool.layout);
    memory::dims scales = {p.rows, p.n};
    scales.resize(x.get_ndims(), 1);
    return binary(p, algorithm::binary_mul, x, floats({p.rows, p.n}, Tag::ab).reshape(scales));
  }
  std::map<int, memory> memories = {{DNNL_ARG_SRC, over(m, p.in[0])},
                                    {DNNL_ARG_DST, over(m, p.out)}};
  if (unary.contains(p.op)) {
    const Unary& u = unary.at(p.op);
    return bound_call(dnnl::eltwise_forward::primitive_desc(engine(), kInference, u.kind, m, m,
                                                            u.alpha, u.beta, attributes()),
                      memories);
  }
  if (p.op == "softmax")
    return bound_call(dnnl::softmax_forward::primitive_desc(
                          engine(), kInference, algorithm::softmax_accurate, m, m, 1, attributes()),
                      memories);
  if (p.op != "layer_norm") return {};
  memories.insert({{DNNL_ARG_SCALE, over(floats({p.n}, Tag::a), p.in[1])},
                   {DNNL_ARG_SHIFT, over(floats({p.n}, Tag::a), p.in[2])}});
  const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
  return bound_call(dnnl::layer_normalization_forward::primitive_desc(engine(), kInference, m, m,
                                                                      1e-5f, flags, attributes()),
                    memories);
}

Ways all_ways(Problem& p) {
  if (p.family == Family::pool) return pool_ways(p);
  if (p.family == Family::conv) return conv_ways(p);
  if (p.family == Family::matmul) return matmul_ways(p);
  if (p.family == Family::dense) {
    return {{"matmul", [&p] { return dense(p, true); }},
            {"inner product", [&p] { return dense(p, false); }},
            {"sgemm", [&p] { return sgemm(p); }}};
  }
  if (p.op == "sequence_pool")
    return {{"reduction", [&p] { return on_rows(p); }},
            {"sgemm", [&p] { return mean_by_sgemm(p); }}};
  return {
      {"primitive", [&p] { return p.family == Family::recurrent ? recurrent(p) : on_rows(p); }}};
}

Ways ways(Problem& p, int threads) {
  omp_set_num_threads(threads);
  return unless_refused<dnnl::error>("onednn", all_ways(p));
}

}  // namespace
}  // namespace bench::onednn

bench::Peer bench::onednn_peer() {
  const dnnl::version_t* v = dnnl::version();
  return {
      "onednn",
      std::to_string(v->major) + "." + std::to_string(v->minor) + "." + std::to_string(v->patch),
      onednn::ways};
}
