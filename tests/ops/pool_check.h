// Compares a pooling plan and its gradient with the reference.
#pragma once

#include <numeric>

#include "reference/pool.h"
#include "support/check.h"
#include "support/index_type.h"

namespace test {

using tp::Layout;
using tp::PoolIndices;
using tp::PoolKind;

inline constexpr Tolerance kPoolTolerance = {3e-6, 1e-5};

// The kinds of plan that the JIT does not serve.
template <typename Plan>
bool is_declined(const Target& target, const tp::PoolDesc& desc, const tp::Result<Plan>& plan) {
  if (!target.is_jit() || plan.error().code() != ErrorCode::unsupported) return false;
  const std::string reason = plan.error().message();
  INFO(reason);
  const bool is_adaptive = std::ranges::count(desc.adaptive, 0) < 3;
  const bool scatters = std::is_same_v<Plan, tp::PoolBackward> && desc.kind == PoolKind::max &&
                        (desc.indices != PoolIndices::window || is_adaptive ||
                         desc.axes[0].kernel * desc.axes[1].kernel * desc.axes[2].kernel > 32);
  const bool is_long = std::ranges::any_of(
      desc.axes, [](const tp::PoolAxis& a) { return a.size > 128 || a.kernel * a.dilation > 16; });
  CHECK(
      (desc.layout == Layout::channels_first || desc.kind == PoolKind::lp || scatters || is_long));
  return true;
}

inline double dot(const Floats& a, const Floats& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// x is channels-first. Checks the forward pass, and the backward pass if there is one.
inline void check_pool(const Target& target, const tp::PoolDesc& desc, const Floats& x, Edge edge) {
  const auto g = reference::pool_axes(desc).value_or(reference::PoolAxes{});
  const Floats dy = Random(7).values(std::ssize(x) / g.input_plane() * g.output_plane());
  const reference::PoolResult want = reference::pool(desc, g, x, dy);
  const auto plain = [&](Index plane, const auto& values) {
    return reference::from_layout(desc.layout, desc.channels, plane, values.values());
  };

  const auto made_forward = tp::Pool::create(desc, target.options());
  if (is_declined(target, desc, made_forward)) return;
  const auto forward = made_on(target, made_forward);
  INFO(forward.describe());
  same(forward.shape().output, g.out);
  const Guarded input(reference::to_layout(desc.layout, desc.channels, g.input_plane(), x), edge);
  const Guarded gradient(reference::to_layout(desc.layout, desc.channels, g.output_plane(), dy),
                         edge);
  const Guarded y(std::ssize(gradient.values()), edge);
  const Guarded dx(std::ssize(input.values()), edge);
  with_index_type(forward.shape().index_bytes, [&]<typename Code>(Code) {
    const bool indexed = desc.indices != PoolIndices::none;
    const Guarded<Code> indices(std::ssize(y.values()), edge);
    ok(indexed ? forward.run(input, y, std::span<Code>(indices)) : forward.run(input, y));
    close_to(plain(g.output_plane(), y), want.y,
             desc.kind == PoolKind::max ? Tolerance{} : kPoolTolerance);
    if (indexed) same(plain(g.output_plane(), indices), want.indices);
    if (!indexed && desc.kind != PoolKind::average) return;

    const auto backward = tp::PoolBackward::create(desc, target.options());
    if (is_declined(target, desc, backward)) return;
    ok(indexed ? made_on(target, backward).run(gradient, std::span<const Code>(indices), dx)
               : made_on(target, backward).run(gradient, dx));
    close_to(plain(g.input_plane(), dx), want.dx, kPoolTolerance);
    const double adjoint = dot(plain(g.input_plane(), dx), x);
    if (std::isfinite(adjoint))
      CHECK(std::abs(dot(dy, plain(g.output_plane(), y)) - adjoint) <
            1e-5 * std::sqrt(x.size() + dy.size() + 1));
  });
}

// Few distinct values, so that ties are common.
inline Floats random_input(Random& random, Index count) {
  Floats x = random.values(count);
  const bool special = random.one_in(2);
  const bool mostly_lowest = special && random.one_in(4);
  for (float& value : x) {
    value = std::round(value * 4) / 4;
    if (special && random.one_in(40)) value = random.pick({kNan, -kNan, kInf, -kInf});
    if (mostly_lowest && !random.one_in(10)) value = -kInf;
  }
  return x;
}

}  // namespace test
