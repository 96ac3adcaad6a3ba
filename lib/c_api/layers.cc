// The C API of the dense layer, MatMul and the cells.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

turnpike_code turnpike_dense_create(const turnpike_dense_desc* desc,
                                    const turnpike_dense_weights* weights,
                                    const turnpike_options* options, turnpike_plan** plan,
                                    turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    const auto w = read("weights", weights);
    return Dense::create(
        {d.input_size, d.output_size, from_c(d.activation, {}), unless_zero(d.input_stride),
         unless_zero(d.output_stride), d.accumulate != 0, as<WeightStorage>(d.storage)},
        {as<MatrixOrder>(w.order), from_c(w.matrix), from_c(w.bias)}, o);
  });
}

turnpike_code turnpike_dense_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                 float* y, size_t y_count, turnpike_error* error) {
  return with<Dense>(plan, "dense_run", error, [&](const Dense& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count));
  });
}

turnpike_code turnpike_matmul_create(const turnpike_matmul_desc* desc,
                                     const turnpike_options* options, turnpike_plan** plan,
                                     turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return MatMul::create({d.m, d.k, d.n, d.transpose_a != 0, d.transpose_b != 0}, o);
  });
}

turnpike_code turnpike_matmul_get_scratch_values(const turnpike_plan* plan, size_t* values,
                                                 turnpike_error* error) {
  return with<MatMul>(plan, "matmul_get_scratch_values", error, [&](const MatMul& op) {
    if (values == nullptr) return null_pointer("values");
    *values = op.scratch_values();
    return Status();
  });
}

turnpike_code turnpike_matmul_run(const turnpike_plan* plan, const float* a, size_t a_count,
                                  const float* b, size_t b_count, float* y, size_t y_count,
                                  float* scratch, size_t scratch_count, turnpike_error* error) {
  return with<MatMul>(plan, "matmul_run", error, [&](const MatMul& op) {
    return op.run({a, a_count}, {b, b_count}, {y, y_count}, {scratch, scratch_count});
  });
}

turnpike_code turnpike_lstm_cell_create(const turnpike_lstm_cell_desc* desc,
                                        const turnpike_lstm_cell_weights* weights,
                                        const turnpike_options* options, turnpike_plan** plan,
                                        turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    const auto w = read("weights", weights);
    return LstmCell::create({d.hidden_size, as<GateOrder>(d.gate_order), from_c(d.activations)},
                            {from_c(w.peepholes)}, o);
  });
}

turnpike_code turnpike_lstm_cell_run(const turnpike_plan* plan, const float* sums,
                                     size_t sums_count, const float* previous_c,
                                     size_t previous_c_count, float* c, size_t c_count, float* h,
                                     size_t h_count, turnpike_error* error) {
  return with<LstmCell>(plan, "lstm_cell_run", error, [&](const LstmCell& op) {
    return op.run(std::span(sums, sums_count), std::span(previous_c, previous_c_count),
                  std::span(c, c_count), std::span(h, h_count));
  });
}

turnpike_code turnpike_lstm_cell_run_first(const turnpike_plan* plan, const float* sums,
                                           size_t sums_count, float* c, size_t c_count, float* h,
                                           size_t h_count, turnpike_error* error) {
  return with<LstmCell>(plan, "lstm_cell_run_first", error, [&](const LstmCell& op) {
    return op.run_first(std::span(sums, sums_count), std::span(c, c_count), std::span(h, h_count));
  });
}

turnpike_code turnpike_gru_cell_create(const turnpike_gru_cell_desc* desc,
                                       const turnpike_options* options, turnpike_plan** plan,
                                       turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return GruCell::create({d.hidden_size, from_c(d.activations)}, o);
  });
}

turnpike_code turnpike_gru_cell_run_reset(const turnpike_plan* plan, const float* sums,
                                          size_t sums_count, const float* previous_h,
                                          size_t previous_h_count, float* out, size_t out_count,
                                          turnpike_error* error) {
  return with<GruCell>(plan, "gru_cell_run_reset", error, [&](const GruCell& op) {
    return op.run_reset(std::span(sums, sums_count), std::span(previous_h, previous_h_count),
                        std::span(out, out_count));
  });
}

turnpike_code turnpike_gru_cell_run(const turnpike_plan* plan, const float* sums, size_t sums_count,
                                    const float* previous_h, size_t previous_h_count, float* h,
                                    size_t h_count, turnpike_error* error) {
  return with<GruCell>(plan, "gru_cell_run", error, [&](const GruCell& op) {
    return op.run(std::span(sums, sums_count), std::span(previous_h, previous_h_count),
                  std::span(h, h_count));
  });
}

turnpike_code turnpike_gru_cell_run_first(const turnpike_plan* plan, const float* sums,
                                          size_t sums_count, float* h, size_t h_count,
                                          turnpike_error* error) {
  return with<GruCell>(plan, "gru_cell_run_first", error, [&](const GruCell& op) {
    return op.run_first(std::span(sums, sums_count), std::span(h, h_count));
  });
}
