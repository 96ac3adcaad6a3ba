// Reductions with the reduced axis in the lanes. A *step* takes the rows that one vector holds.
#include "jit_kernels/reducers.h"

namespace turnpike::detail::jit_kernels {
namespace {

// Reduces the item at x into the first lanes of a vector, and moves x past it.
TURNPIKE_COLD Running reduce_item(Emitter& e, const RowShape& shape, const Terms& terms,
                                  const Gp& x) {
  const Index inner = shape.inner;
  // No more rows than the item has, so that the last step can overlap the one before.
  const Index abreast = shape.lanes.abreast / (shape.lanes.abreast > shape.size ? 2 : 1);
  const Index step = abreast * inner;
  const Index steps = shape.size / abreast;
  const Index tail = shape.size % abreast;
  const bool must_shift = abreast > 1 && !std::has_single_bit(static_cast<std::uint64_t>(inner));
  e.fit_lanes(must_shift ? e.max_lanes() : step);
  // A whole vector is quicker to load than a part. Its other lanes are never looked at.
  const auto load = [&](Index offset, bool is_followed) {
    const bool is_whole = is_followed && 2 * step >= e.lanes();
    return terms.of(e.load(at(x, offset), is_whole ? e.lanes() : step));
  };

  // A chain for every 2 steps, up to those that hide the latency.
  const Index most = terms.has_codes() ? e.registers() / 4 - 1 : 2 * Tuning::kFoldChains;
  const Index count =
      std::clamp<Index>(steps / 2, 1, std::min<Index>(most, 2 * Tuning::kFoldChains));
  std::vector<Running> chains;
  for (Index i = 0; i < count; ++i) chains.push_back(terms.start(load(i * step, i + 1 < steps)));
  // The codes of all chains count as for the first, until they are merged.
  Vec code = terms.has_codes() && steps > count ? e.zero() : Vec();
  const auto take_step = [&](Index i, bool is_followed) {
    if (i % count == 0) terms.count_on(code, count * abreast);
    terms.add(chains[i % count], load((count + i) * step, is_followed), code);
  };
  const auto take_steps = [&](Index n) {
    return e.repeat(
        n, count, [&](Index i) { take_step(i, true); },
        [&](Index moved) { e.add_bytes(x, moved * step * kFloatBytes); });
  };
  // The last whole step comes apart from the loops, since it may end the tensor.
  const Index between = std::max<Index>(0, steps - count - 1);
  const Index block = count * kLongestChain;
  const Index blocks = terms.is_sum() ? between / block : 0;
  const Totals totals(e, Totals::reserve(e, blocks > 0 ? count : 0));
  if (blocks > 0) {
    const Gp left(e);
    for (Index i = 0; i < count; ++i) totals.set(i, e.zero());
    e.mov(left, blocks);
    e.count_down(left, [&] {
      take_steps(block);
      for (Index i = 0; i < count; ++i) totals.take(i, chains[i].value);
    });
  }
  Index unmoved = take_steps(between - blocks * block);
  if (steps > count) take_step(unmoved++, false);
  unmoved += count;
  code = {};
  for (Index i = 0; blocks > 0 && i < count; ++i) terms.add(chains[i], totals.get(i), {});

  for (Index apart = 1; apart < count; apart *= 2) {
    for (Index i = 0; i + apart < count; i += 2 * apart)
      terms.merge(chains[i], std::move(chains[i + apart]), apart * abreast);
  }
  if (tail != 0 && terms.is_sum()) {
    terms.add(chains[0], terms.of(e.load(at(x, unmoved * step), tail * inner)), {});
  } else if (tail != 0) {
    terms.add(chains[0], load((unmoved - 1) * step + tail * inner, false),
              terms.has_codes() ? code_constant(e, shape.size - abreast) : Vec());
  }
  e.add_bytes(x, (unmoved * step + tail * inner) * kFloatBytes);
  return terms.merge_rows(std::move(chains[0]), abreast, inner);
}

}  // namespace

TURNPIKE_COLD void emit(Emitter& e, const RowShape& shape) {
  using Args = RowShape::Args;
  if (shape.op == RowOp::strided_scale || shape.stride > 1)
    throw Declined{"the strided ops have no generator"};
  const Terms terms(e, shape.op);
  const Gp x(e);
  const Gp out(e);
  const Gp items(e);
  e.mov(x, e.arg(offsetof(Args, x)));
  e.mov(out, e.arg(offsetof(Args, out)));
  e.mov(items, e.arg(offsetof(Args, items)));
  e.count_down(items, [&] {
    Running r = reduce_item(e, shape, terms, x);
    e.fit_lanes(shape.inner);
    if (shape.op == RowOp::mean)
      r.value = divide(std::move(r.value), e.constant(static_cast<float>(shape.size)));
    terms.store(out, std::move(r), shape.inner);
    e.add_bytes(out, shape.inner * terms.result_bytes());
  });
}

}  // namespace turnpike::detail::jit_kernels
