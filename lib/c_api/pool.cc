// The C API of pooling.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

namespace {

PoolDesc pool_from_c(const turnpike_pool_desc& d) {
  PoolDesc desc = {.kind = as<PoolKind>(d.kind),
                   .layout = as<Layout>(d.layout),
                   .channels = d.channels,
                   .global = d.global != 0,
                   .padding = as<Padding>(d.padding),
                   .ceil_mode = d.ceil_mode != 0,
                   .count_padding = d.count_padding != 0,
                   .p = unless_zero(d.p).value_or(2),
                   .indices = as<PoolIndices>(d.indices)};
  for (int i = 0; i < 3; ++i) {
    const turnpike_pool_axis& a = d.axes[i];
    desc.axes[i] = {a.size,       or_one(a.kernel), or_one(a.stride), or_one(a.dilation),
                    a.pad_before, a.pad_after};
    desc.adaptive[i] = d.adaptive[i];
  }
  return desc;
}

// Calls run with the indices as a span of the plan's type, or with nothing.
template <typename Op, typename Void, typename Run>
Status with_indices(const Op& op, Void* indices, size_t count, const Run& run) {
  const auto typed = [&]<typename T>(T) {
    return run(std::span(
        static_cast<std::conditional_t<std::is_const_v<Void>, const T, T>*>(indices), count));
  };
  const size_t bytes = op.shape().index_bytes;
  if (bytes == 0 && count == 0) return run();
  return bytes == 8 ? typed(int64_t{}) : bytes == 4 ? typed(int32_t{}) : typed(uint8_t{});
}

}  // namespace

turnpike_code turnpike_pool_create(const turnpike_pool_desc* desc, const turnpike_options* options,
                                   turnpike_plan** plan, turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Pool::create(pool_from_c(d), o);
  });
}

turnpike_code turnpike_pool_backward_create(const turnpike_pool_desc* desc,
                                            const turnpike_options* options, turnpike_plan** plan,
                                            turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return PoolBackward::create(pool_from_c(d), o);
  });
}

turnpike_code turnpike_pool_get_shape(const turnpike_plan* plan, turnpike_pool_shape* shape,
                                      turnpike_error* error) {
  const auto get = [&](const auto& op) {
    const PoolShape s = op.shape();
    return write("shape", shape,
                 {0,
                  s.rank,
                  {s.output[0], s.output[1], s.output[2]},
                  s.input_values,
                  s.output_values,
                  s.index_bytes});
  };
  if (plan != nullptr && std::holds_alternative<PoolBackward>(plan->value))
    return with<PoolBackward>(plan, "pool_get_shape", error, get);
  return with<Pool>(plan, "pool_get_shape", error, get);
}

turnpike_code turnpike_pool_run(const turnpike_plan* plan, const float* x, size_t x_count, float* y,
                                size_t y_count, void* indices, size_t indices_count,
                                turnpike_error* error) {
  return with<Pool>(plan, "pool_run", error, [&](const Pool& op) {
    return with_indices(op, indices, indices_count, [&](auto... typed) {
      return op.run({x, x_count}, {y, y_count}, typed...);
    });
  });
}

turnpike_code turnpike_pool_backward_run(const turnpike_plan* plan, const float* dy,
                                         size_t dy_count, const void* indices, size_t indices_count,
                                         float* dx, size_t dx_count, turnpike_error* error) {
  return with<PoolBackward>(plan, "pool_backward_run", error, [&](const PoolBackward& op) {
    return with_indices(op, indices, indices_count, [&](auto... typed) {
      return op.run({dy, dy_count}, typed..., {dx, dx_count});
    });
  });
}

turnpike_code turnpike_reorder_create(const turnpike_reorder_desc* desc,
                                      const turnpike_options* options, turnpike_plan** plan,
                                      turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Reorder::create({as<Layout>(d.from), as<Layout>(d.to), d.channels, d.plane_size}, o);
  });
}

turnpike_code turnpike_reorder_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                   float* y, size_t y_count, turnpike_error* error) {
  return with<Reorder>(plan, "reorder_run", error, [&](const Reorder& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count));
  });
}
