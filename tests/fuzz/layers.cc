// Dense and recurrent layers, the LSTM cell, and pooling.
#include "fuzz/fuzz.h"
#include "reference/cells.h"
#include "reference/elementwise.h"
#include "reference/pool.h"
#include "reference/recurrent.h"
#include "support/index_type.h"

namespace fuzz {

void dense(Trial& t) {
  const turnpike_dense_desc d = {sizeof d,
                                 t.size(40),
                                 t.size(150),
                                 t.size(40),
                                 t.size(1) != 0 ? t.size(160) : 0,
                                 smooth_activation(t),
                                 t.flag(),
                                 t.choice(2)};
  const turnpike_dense_weights w = {sizeof w, t.choice(1), t.tensor({d.input_size, d.output_size}),
                                    t.tensor({d.output_size, t.flag()})};
  if (!t.ok(turnpike_dense_create(&d, &w, &t.options, &t.plan, &t.error))) return;
  const tp::DenseDesc desc = {d.input_size,
                              d.output_size,
                              plain(d.activation, {}),
                              given(d.input_stride),
                              given(d.output_stride),
                              d.accumulate != 0,
                              static_cast<tp::WeightStorage>(d.storage)};
  const Index y_stride = desc.output_stride.value_or(d.output_size);
  const Index more_rows = t.up_to(14);
  const Span x = t.buffer({more_rows * desc.input_stride.value_or(d.input_size) + d.input_size});
  const Span y = t.buffer({more_rows * y_stride + d.output_size});
  const std::vector<float> before = copy_of(y);
  if (!t.ok(turnpike_dense_run(t.plan, x.data(), x.size(), y.data(), y.size(), &t.error)) ||
      d.output_size == 0)
    return t.expect(y, before);
  const Index rows = y.empty() ? 0 : (std::ssize(y) - d.output_size) / y_stride + 1;
  t.expect(y, reference::dense(
                  desc, {static_cast<tp::MatrixOrder>(w.order), span_of(w.matrix), span_of(w.bias)},
                  rows, x, before));
}

void recurrent(Trial& t) {
  turnpike_recurrent_desc d = {sizeof d,
                               t.choice(2),
                               t.choice(2),
                               t.size(9),
                               t.size(52),
                               t.size(2),
                               t.flag() != 0 ? t.size(20) : 0,
                               t.choice(2),
                               t.choice(2),
                               t.flag(),
                               t.choice(2),
                               t.rate(),
                               t.rate(),
                               t.rate(),
                               0,
                               {},
                               {}};
  d.activations.candidate = smooth_activation(t);
  const Index directions = d.direction == TURNPIKE_DIRECTION_BIDIRECTIONAL ? 2 : 1;
  const Index gates = d.cell == TURNPIKE_CELL_LSTM ? 4 : d.cell == TURNPIKE_CELL_GRU ? 3 : 1;
  const Index size = d.projection_size != 0 ? d.projection_size : d.hidden_size;
  std::vector<turnpike_recurrent_weights> entries;
  std::vector<tp::RecurrentWeights> weights;
  for (Index i = 0; i < std::clamp<Index>(d.layers, 1, 2) * directions; ++i) {
    const turnpike_recurrent_weights& w = entries.emplace_back(turnpike_recurrent_weights{
        sizeof w, t.choice(2),
        t.tensor({gates, d.hidden_size, i < directions ? d.input_size : size,
                  i < directions ? 1 : directions},
                 0.2),
        t.tensor({gates, d.hidden_size, size}, 0.1), t.tensor({gates, d.hidden_size, t.flag()}),
        t.tensor({gates, d.hidden_size, t.flag()}), t.tensor({gates, d.hidden_size, t.up_to(2)}),
        t.tensor({3, d.hidden_size, t.flag()}, 0.2),
        t.tensor({d.projection_size, d.hidden_size}, 0.2)});
    weights.push_back({static_cast<tp::WeightFormat>(w.format), span_of(w.input),
                       span_of(w.recurrent), span_of(w.input_bias), span_of(w.recurrent_bias),
                       span_of(w.bias), span_of(w.peepholes), span_of(w.projection)});
  }
  if (!t.ok(turnpike_recurrent_create(&d, entries.data(), entries.size(), &t.options, &t.plan,
                                      &t.error)))
    return;
  if (std::ssize(entries) != std::max<Index>(d.layers, 1) * directions)
    return;  // an entry happened to fit both directions
  const turnpike_recurrent_state_desc s = {sizeof s, given(t.size(8)).value_or(1), t.size(6), 0};
  turnpike_recurrent_state* made = nullptr;
  if (!t.ok(turnpike_recurrent_make_state(t.plan, &s, &made, &t.error))) return;
  const std::unique_ptr<turnpike_recurrent_state, void (*)(turnpike_recurrent_state*)> state(
      made, turnpike_recurrent_state_destroy);

  const Index wanted_steps = t.up_to(5);
  const Span x = t.buffer({wanted_steps, s.batch, d.input_size});
  const Span y = t.buffer({wanted_steps, s.batch, directions, size});
  std::vector<std::int32_t> lengths(t.up_to(8));
  for (std::int32_t& length : lengths) length = t.choice(5);
  const std::vector<float> before = copy_of(y);
  if (!t.ok(turnpike_recurrent_run(t.plan, x.data(), x.size(), y.data(), y.size(), made,
                                   lengths.data(), lengths.size(), &t.error)))
    return t.expect(y, before);
  if (x.empty()) return;
  tp::RecurrentDesc desc = {static_cast<tp::Cell>(d.cell),
                            d.input_size,
                            d.hidden_size,
                            std::max<Index>(d.layers, 1),
                            static_cast<tp::Direction>(d.direction),
                            static_cast<tp::SequenceLayout>(d.layout),
                            d.projection_size,
                            static_cast<tp::GruReset>(d.gru_reset),
                            d.coupled_gates != 0,
                            {},
                            {},
                            given(d.clip),
                            d.zoneout_cell,
                            d.zoneout_hidden,
                            static_cast<tp::WeightStorage>(d.storage)};
  desc.activations.candidate = plain(d.activations.candidate, tp::ActivationKind::tanh);
  const Index rows = desc.layers * directions * s.batch;
  t.expect(y, reference::recurrent(
                  desc, weights, std::ssize(x) / s.batch / d.input_size, s.batch, x, lengths,
                  {{}, reference::Doubles(rows * size), reference::Doubles(rows * d.hidden_size)})
                  .y);
}

void cell(Trial& t) {
  using Kind = tp::ActivationKind;
  const turnpike_lstm_cell_desc d = {
      sizeof d,
      t.size(70),
      t.choice(2),
      {smooth_activation(t), smooth_activation(t), smooth_activation(t)}};
  const turnpike_lstm_cell_weights w = {sizeof w, t.tensor({3, d.hidden_size, t.flag()})};
  if (!t.ok(turnpike_lstm_cell_create(&d, &w, &t.options, &t.plan, &t.error))) return;
  const Index count = t.up_to(3) * d.hidden_size;
  const Span sums = t.buffer({4, count});
  const Span previous = t.buffer({count});
  const Span c = t.buffer({count});
  const Span h = t.buffer({count});
  if (!t.ok(turnpike_lstm_cell_run(t.plan, sums.data(), sums.size(), previous.data(),
                                   previous.size(), c.data(), c.size(), h.data(), h.size(),
                                   &t.error)))
    return;
  const tp::CellActivations f = {plain(d.activations.gate, Kind::sigmoid),
                                 plain(d.activations.candidate, Kind::tanh),
                                 plain(d.activations.output, Kind::tanh)};
  t.expect(h, reference::lstm_cell({d.hidden_size, static_cast<tp::GateOrder>(d.gate_order), f},
                                   span_of(w.peepholes), sums, previous)
                  .second);
}

void pool(Trial& t) {
  turnpike_pool_desc d = {sizeof d, t.choice(2),        t.choice(3), t.size(20),
                          {},       t.rarely() ? 1 : 0, t.choice(2), t.flag(),
                          t.flag(), t.size(4),          t.choice(4), {}};
  tp::PoolDesc desc = {static_cast<tp::PoolKind>(d.kind),
                       static_cast<tp::Layout>(d.layout),
                       d.channels,
                       {},
                       d.global != 0,
                       static_cast<tp::Padding>(d.padding),
                       d.ceil_mode != 0,
                       d.count_padding != 0,
                       given(d.p).value_or(2),
                       static_cast<tp::PoolIndices>(d.indices)};
  double work = desc.p > 5 ? INFINITY : 1;
  for (Index i = 0, rank = t.up_to(2) + 1; i < rank; ++i) {
    turnpike_pool_axis& a = d.axes[i];
    a = {t.size(60 / rank), t.size(9), t.size(4), t.size(4), t.size(6), t.size(6)};
    if (t.up_to(5) == 1) {
      a = {a.size, 0, 0, 0, 0, 0};
      desc.adaptive[i] = d.adaptive[i] = t.size(12);
    }
    desc.axes[i] = {a.size,
                    given(a.kernel).value_or(1),
                    given(a.stride).value_or(1),
                    given(a.dilation).value_or(1),
                    a.pad_before,
                    a.pad_after};
    work *= static_cast<double>(std::max<Index>(desc.axes[i].kernel, 1));
  }
  turnpike_pool_shape shape = {sizeof shape, 0, {}, 0, 0, 0};
  if (!t.ok(turnpike_pool_create(&d, &t.options, &t.plan, &t.error)) ||
      !t.ok(turnpike_pool_get_shape(t.plan, &shape, &t.error)))
    return;
  const Index batch = t.up_to(2);
  const Span x = t.buffer({batch, static_cast<Index>(shape.input_values)});
  const Span y = t.buffer({batch, static_cast<Index>(shape.output_values)});
  const std::vector<float> dy = copy_of(y);
  test::with_index_type(shape.index_bytes, [&]<typename Code>(Code) {
    std::vector<Code> indices(shape.index_bytes == 0 ? 0 : y.size());
    if (!t.ok(turnpike_pool_run(t.plan, x.data(), x.size(), y.data(), y.size(), indices.data(),
                                indices.size(), &t.error)))
      return t.expect(y, dy);
    // The reference visits every tap, also in the padding.
    if (x.empty() || work * static_cast<double>(y.size()) > 3e5) return;
    const auto g = reference::pool_axes(desc);
    if (!g) t.stop("the geometry should have been refused");
    const auto first = [&](Index plane, const auto& values) {
      return reference::from_layout(desc.layout, desc.channels, plane, values);
    };
    const auto want = reference::pool(desc, *g, first(g->input_plane(), copy_of(x)),
                                      first(g->output_plane(), dy));
    t.expect(first(g->output_plane(), copy_of(y)), want.y);
    if (!indices.empty()) t.expect(first(g->output_plane(), indices), want.indices);

    turnpike_plan_destroy(t.plan);
    if (!t.ok(turnpike_pool_backward_create(&d, &t.options, &t.plan, &t.error))) return;
    if (!t.ok(turnpike_pool_backward_run(t.plan, dy.data(), dy.size(), indices.data(),
                                         indices.size(), x.data(), x.size(), &t.error)))
      t.stop(t.error.message);
    t.expect(first(g->input_plane(), copy_of(x)), want.dx);
  });
}

}  // namespace fuzz
