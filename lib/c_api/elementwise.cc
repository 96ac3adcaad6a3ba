// The C API of elementwise ops.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

turnpike_code turnpike_elementwise_create(const turnpike_elementwise_desc* desc,
                                          const turnpike_options* options, turnpike_plan** plan,
                                          turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Elementwise::create({as<ElementwiseOp>(d.op), d.size, as<DataType>(d.type)}, o);
  });
}

turnpike_code turnpike_elementwise_run_unary(const turnpike_plan* plan, const float* x,
                                             size_t x_count, float* out, size_t out_count,
                                             turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_unary", error, [&](const Elementwise& op) {
    return op.run(std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_elementwise_run_binary(const turnpike_plan* plan, const float* x,
                                              size_t x_count, const float* y, size_t y_count,
                                              float* out, size_t out_count, turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_binary", error, [&](const Elementwise& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_elementwise_run_scalar(const turnpike_plan* plan, float a, const float* x,
                                              size_t x_count, float* out, size_t out_count,
                                              turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_scalar", error, [&](const Elementwise& op) {
    return op.run(a, std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_elementwise_run_unary_f64(const turnpike_plan* plan, const double* x,
                                                 size_t x_count, double* out, size_t out_count,
                                                 turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_unary_f64", error, [&](const Elementwise& op) {
    return op.run(std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_elementwise_run_binary_f64(const turnpike_plan* plan, const double* x,
                                                  size_t x_count, const double* y, size_t y_count,
                                                  double* out, size_t out_count,
                                                  turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_binary_f64", error, [&](const Elementwise& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_elementwise_run_scalar_f64(const turnpike_plan* plan, double a,
                                                  const double* x, size_t x_count, double* out,
                                                  size_t out_count, turnpike_error* error) {
  return with<Elementwise>(plan, "elementwise_run_scalar_f64", error, [&](const Elementwise& op) {
    return op.run(a, std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_broadcast_rows_create(const turnpike_broadcast_rows_desc* desc,
                                             const turnpike_options* options, turnpike_plan** plan,
                                             turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return BroadcastRows::create({d.width, as<DataType>(d.type)}, o);
  });
}

turnpike_code turnpike_broadcast_rows_run(const turnpike_plan* plan, const float* row,
                                          size_t row_count, float* out, size_t out_count,
                                          turnpike_error* error) {
  return with<BroadcastRows>(plan, "broadcast_rows_run", error, [&](const BroadcastRows& op) {
    return op.run(std::span(row, row_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_broadcast_rows_run_f64(const turnpike_plan* plan, const double* row,
                                              size_t row_count, double* out, size_t out_count,
                                              turnpike_error* error) {
  return with<BroadcastRows>(plan, "broadcast_rows_run_f64", error, [&](const BroadcastRows& op) {
    return op.run(std::span(row, row_count), std::span(out, out_count));
  });
}
