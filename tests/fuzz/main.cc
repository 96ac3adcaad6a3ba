// Drives descriptors and buffer sizes through the C API. This file has the ops on vectors and rows.
#include "fuzz/fuzz.h"
#include "reference/elementwise.h"
#include "reference/pool.h"
#include "reference/rows.h"
#include "support/capped_new.h"

namespace fuzz {
namespace {

using reference::Doubles;

void elementwise(Trial& t) {
  const turnpike_elementwise_desc d = {sizeof d, t.choice(13), t.rarely() ? t.choice(1) : 0,
                                       t.size(300)};
  if (!t.ok(turnpike_elementwise_create(&d, &t.options, &t.plan, &t.error))) return;
  const Span x = t.buffer({d.size});
  const Span y = t.buffer({d.size});
  const Span out = t.buffer({d.size});
  Doubles want(out.begin(), out.end());
  const Index form = t.up_to(2);
  const turnpike_code code =
      form == 0 ? turnpike_elementwise_run_unary(t.plan, x.data(), x.size(), out.data(), out.size(),
                                                 &t.error)
      : form == 1 ? turnpike_elementwise_run_scalar(t.plan, 2, x.data(), x.size(), out.data(),
                                                    out.size(), &t.error)
                  : turnpike_elementwise_run_binary(t.plan, x.data(), x.size(), y.data(), y.size(),
                                                    out.data(), out.size(), &t.error);
  for (Index i = 0; t.ok(code) && i < d.size; ++i)
    want[i] = reference::elementwise(static_cast<tp::ElementwiseOp>(d.op), 2, x[i],
                                     form == 2 ? y[i] : 0, want[i]);
  t.expect(out, want);
}

// For the ops that run as (x, out). want(x, values of out) is the reference.
template <typename Desc, typename Want>
void unary(Trial& t, const Desc& d,
           turnpike_code (*create)(const Desc*, const turnpike_options*, turnpike_plan**,
                                   turnpike_error*),
           decltype(turnpike_softmax_run) run, std::initializer_list<Index> inputs,
           std::initializer_list<Index> outputs, const Want& want) {
  if (!t.ok(create(&d, &t.options, &t.plan, &t.error))) return;
  const Span x = t.buffer(inputs);
  const Span out = t.buffer(outputs);
  const std::vector<float> before = copy_of(out);
  if (!t.ok(run(t.plan, x.data(), x.size(), out.data(), out.size(), &t.error)) || out.empty())
    return t.expect(out, before);
  t.expect(out, want(x, std::ssize(out)));
}

void reduction(Trial& t) {
  const turnpike_reduction_desc d = {sizeof d, t.choice(4), t.size(300),
                                     t.flag() != 0 ? t.size(20) : 0,
                                     t.flag() != 0 ? t.size(20) : 0};
  const tp::ReductionDesc desc = {static_cast<tp::ReductionOp>(d.op), d.size,
                                  given(d.stride).value_or(1), given(d.inner_size).value_or(1)};
  const Index rows = t.up_to(3);
  unary(t, d, turnpike_reduction_create, turnpike_reduction_run, {rows, d.size, desc.inner_size},
        {rows, desc.inner_size},
        [&](Span x, Index count) { return reference::reduce(desc, x, count / desc.inner_size); });
}

void softmax(Trial& t) {
  const turnpike_softmax_desc d = {sizeof d, t.size(80), t.size(20), t.flag()};
  const Index inner = std::max<Index>(d.inner_size, 1);
  const Index outer = t.up_to(10);
  unary(t, d, turnpike_softmax_create, turnpike_softmax_run, {outer, d.size, inner},
        {outer, d.size, inner}, [&](Span x, Index) {
          return reference::softmax({d.size, inner, d.log != 0}, x);
        });
}

void reorder(Trial& t) {
  const turnpike_reorder_desc d = {sizeof d, t.choice(3), t.choice(3), t.size(40), t.size(20)};
  unary(t, d, turnpike_reorder_create, turnpike_reorder_run, {t.up_to(48), d.plane_size},
        {t.up_to(48), d.plane_size}, [&](Span x, Index) {
          return reference::to_layout(static_cast<tp::Layout>(d.to), d.channels, d.plane_size,
                                      reference::from_layout(static_cast<tp::Layout>(d.from),
                                                             d.channels, d.plane_size, copy_of(x)));
        });
}

void layer_norm(Trial& t) {
  const turnpike_layer_norm_desc d = {sizeof d, t.size(100), t.rate() + 0.01f, 1, t.flag()};
  const turnpike_layer_norm_weights w = {sizeof w, t.tensor({d.size, t.flag()}),
                                         t.tensor({d.size, t.flag()})};
  if (!t.ok(turnpike_layer_norm_create(&d, &w, &t.options, &t.plan, &t.error))) return;
  const Index rows = t.up_to(10);
  const Span x = t.buffer({rows, d.size});
  const Span y = t.buffer({rows, d.size});
  const Span mean = t.buffer({rows, t.flag()});
  if (!t.ok(turnpike_layer_norm_run(t.plan, x.data(), x.size(), y.data(), y.size(), mean.data(),
                                    mean.size(), nullptr, 0, &t.error)))
    return;
  t.expect(y, reference::layer_norm({d.size, d.epsilon, d.rms != 0},
                                    {span_of(w.scale), span_of(w.bias)}, x)
                  .y);
}

void embedding_pool(Trial& t) {
  const turnpike_embedding_pool_desc d = {sizeof d, t.size(600), t.size(3)};
  if (!t.ok(turnpike_embedding_pool_create(&d, &t.options, &t.plan, &t.error))) return;
  const Index columns = std::max<Index>(d.index_columns, 1);
  const Span table = t.buffer({t.up_to(6), d.width});
  const Span out = t.buffer({columns, d.width});
  const std::vector<float> before = copy_of(out);
  std::vector<Index> indices(t.up_to(6));
  for (Index& index : indices) index = t.size(5);
  if (!t.ok(turnpike_embedding_pool_run(t.plan, table.data(), table.size(), indices.data(),
                                        indices.size(), out.data(), out.size(), &t.error)))
    return t.expect(out, before);
  t.expect(out, reference::embedding_pool({d.width, columns}, table, indices));
}

void embedding_bag(Trial& t) {
  const turnpike_embedding_bag_desc d = {sizeof d, t.choice(2), t.size(200)};
  if (!t.ok(turnpike_embedding_bag_create(&d, &t.options, &t.plan, &t.error))) return;
  std::vector<Index> indices(t.up_to(8));
  for (Index& index : indices) index = t.size(5);
  std::vector<Index> offsets(t.up_to(3));
  for (Index i = 1; i < std::ssize(offsets); ++i) offsets[i] = t.size(3 * i);
  const Span table = t.buffer({t.up_to(9), d.width});
  const Span weights = t.buffer({std::ssize(indices), t.flag()});
  const Span out = t.buffer({std::ssize(offsets), d.width});
  const std::vector<float> before = copy_of(out);
  if (!t.ok(turnpike_embedding_bag_run(
          t.plan, table.data(), table.size(), indices.data(), indices.size(), offsets.data(),
          offsets.size(), weights.data(), weights.size(), out.data(), out.size(), &t.error)) ||
      out.empty())
    return t.expect(out, before);
  offsets.resize(out.size() / d.width);
  t.expect(out, reference::embedding_bag({static_cast<tp::EmbeddingBagKind>(d.kind), d.width},
                                         table, indices, offsets, weights));
}

void adam(Trial& t) {
  const turnpike_adam_desc d = {sizeof d, t.size(70), t.rate(), t.rate(), t.rate() + 0.01,
                                t.rate(), t.flag(),   t.flag(), 1};
  if (!t.ok(turnpike_adam_create(&d, &t.options, &t.plan, &t.error))) return;
  const Index step = t.size(9);
  const Span g = t.buffer({d.size});
  const Span p = t.buffer({d.size});
  const Span m = t.buffer({d.size}, 0);
  const Span v = t.buffer({d.size}, 0);
  const Span most = t.buffer({d.size, d.amsgrad}, 0);
  Doubles want(p.begin(), p.end());
  const bool ran =
      t.ok(turnpike_adam_run(t.plan, 0.25f, step, g.data(), g.size(), p.data(), p.size(), m.data(),
                             m.size(), v.data(), v.size(), most.data(), most.size(), &t.error));
  for (Index i = 0; ran && i < d.size; ++i) {
    reference::AdamParameter parameter = {want[i]};
    parameter.step({d.size, d.beta1, d.beta2, d.epsilon, d.weight_decay,
                    d.decoupled_weight_decay != 0, d.amsgrad != 0},
                   0.25, step, g[i]);
    want[i] = parameter.value;
  }
  t.expect(p, want);
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fuzz;
  constexpr void (*kOps[])(Trial&) = {
      pool,          pool,      pool,    recurrent, recurrent,  dense,          cell,
      elementwise,   reduction, softmax, reorder,   layer_norm, embedding_pool, adam,
      embedding_bag, conv,      conv,    conv,      stream,     matmul,         formula};
  Trial trial(data, size);
  const std::size_t allowed = test::allocations.largest_allowed.exchange(std::size_t{16} << 20);
  kOps[trial.up_to(std::ssize(kOps) - 1)](trial);
  test::allocations.largest_allowed = allowed;
  return 0;
}
