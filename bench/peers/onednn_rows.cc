// Activations and reductions in oneDNN.
#include "bench/peers/onednn.h"

namespace bench::onednn {
namespace {

// A second step works in place.
Call activation(Problem& p) {
  const auto m = floats({1, p.n}, Tag::ab);
  std::vector<Call> calls;
  for (const Unary& u : steps_of(p.activation)) {
    calls.push_back(
        bound_call(dnnl::eltwise_forward::primitive_desc(engine(), kInference, u.kind, m, m,
                                                         u.alpha, u.beta, attributes()),
                   {{DNNL_ARG_SRC, over(m, calls.empty() ? p.in[0] : p.out)},
                    {DNNL_ARG_DST, over(m, p.out)}}));
  }
  if (calls.size() == 1) return calls[0];
  return [calls] {
    for (const Call& call : calls) call();
  };
}

// As the steps after x * 1.
Call fused_activation(Problem& p) {
  dnnl::post_ops after;
  for (const Unary& u : steps_of(p.activation)) after.append_eltwise(u.kind, u.alpha, u.beta);
  dnnl::primitive_attr attr = attributes();
  attr.set_post_ops(after);
  const auto m = floats({1, p.n}, Tag::ab);
  const auto scalar = floats({1, 1}, Tag::ab);
  float one[] = {1};
  return bound_call(
      dnnl::binary::primitive_desc(engine(), algorithm::binary_mul, m, scalar, m, attr),
      {{DNNL_ARG_SRC_0, over(m, p.in[0])},
       {DNNL_ARG_SRC_1, packed(scalar, one, scalar)},
       {DNNL_ARG_DST, over(m, p.out)}});
}

Call reduce(Problem& p) {
  const std::map<std::string, algorithm> kinds = {{"sum", algorithm::reduction_sum},
                                                  {"mean", algorithm::reduction_mean},
                                                  {"max", algorithm::reduction_max},
                                                  {"min", algorithm::reduction_min}};
  const auto tensor = [&](Index n) {
    return p.k > 1 ? floats({p.rows, n, p.k}, Tag::abc) : floats({p.rows, n}, Tag::ab);
  };
  return reduction(p, kinds.at(p.op), tensor(p.n), tensor(1));
}

Call sum_by_sgemm(Problem& p) {
  const float share = p.op == "mean" ? 1 / static_cast<float>(p.n) : 1;
  return [&p, shares = std::vector<float>(p.n, share)] {
    const float* x = p.in[0].data();
    if (p.k == 1)
      dnnl_sgemm('N', 'T', 1, p.rows, p.n, 1, shares.data(), p.n, x, p.n, 0, p.out.data(), p.rows);
    for (Index r = 0; p.k > 1 && r < p.rows; ++r) {
      dnnl_sgemm('N', 'N', 1, p.k, p.n, 1, shares.data(), p.n, x + r * p.n * p.k, p.k, 0,
                 &p.out[r * p.k], p.k);
    }
  };
}

// A window over the middle axis, with the inner one as the channels.
Call max_by_pooling(Problem& p) {
  const auto x = floats({p.rows, p.k, p.n}, Tag::nwc);
  const auto y = floats({p.rows, p.k, 1}, Tag::nwc);
  return bound_call(
      dnnl::pooling_forward::primitive_desc(engine(), kInference, algorithm::pooling_max, x, y, {1},
                                            {p.n}, {0}, {0}, {0}, attributes()),
      {{DNNL_ARG_SRC, over(x, p.in[0])}, {DNNL_ARG_DST, over(y, p.out)}});
}

}  // namespace

Ways activation_ways(Problem& p) {
  return {{"primitive", [&p] { return activation(p); }},
          {"after a product", [&p] { return fused_activation(p); }}};
}

Ways reduction_ways(Problem& p) {
  if (!p.positions.empty()) return {};
  Ways ways = {{"reduction", [&p] { return reduce(p); }}};
  if (p.op == "sum" || p.op == "mean") ways.push_back({"sgemm", [&p] { return sum_by_sgemm(p); }});
  if (p.op == "max" && p.k > 1) ways.push_back({"pooling", [&p] { return max_by_pooling(p); }});
  return ways;
}

}  // namespace bench::onednn
