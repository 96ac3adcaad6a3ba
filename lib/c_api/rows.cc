// The C API of row ops, training steps and CRF decoding.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

namespace {

template <typename Desc, typename T>
T or_default(const Desc& desc, T value, T standard) {
  return value == 0 && desc.zero_is_literal == 0 ? standard : value;
}

}  // namespace

turnpike_code turnpike_reduction_create(const turnpike_reduction_desc* desc,
                                        const turnpike_options* options, turnpike_plan** plan,
                                        turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Reduction::create(
        {as<ReductionOp>(d.op), d.size, or_one(d.stride), or_one(d.inner_size)}, o);
  });
}

turnpike_code turnpike_reduction_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                     float* out, size_t out_count, turnpike_error* error) {
  return with<Reduction>(plan, "reduction_run", error, [&](const Reduction& op) {
    return op.run(std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_reduction_run_positions(const turnpike_plan* plan, const float* x,
                                               size_t x_count, int64_t* out, size_t out_count,
                                               turnpike_error* error) {
  return with<Reduction>(plan, "reduction_run_positions", error, [&](const Reduction& op) {
    return op.run_positions(std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_strided_scale_create(const turnpike_strided_scale_desc* desc,
                                            const turnpike_options* options, turnpike_plan** plan,
                                            turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return StridedScale::create({d.size, or_one(d.stride)}, o);
  });
}

turnpike_code turnpike_strided_scale_run(const turnpike_plan* plan, float a, const float* x,
                                         size_t x_count, float* out, size_t out_count,
                                         turnpike_error* error) {
  return with<StridedScale>(plan, "strided_scale_run", error, [&](const StridedScale& op) {
    return op.run(a, std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_softmax_create(const turnpike_softmax_desc* desc,
                                      const turnpike_options* options, turnpike_plan** plan,
                                      turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Softmax::create({d.size, or_one(d.inner_size), d.log != 0}, o);
  });
}

turnpike_code turnpike_softmax_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                   float* y, size_t y_count, turnpike_error* error) {
  return with<Softmax>(plan, "softmax_run", error, [&](const Softmax& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count));
  });
}

turnpike_code turnpike_layer_norm_create(const turnpike_layer_norm_desc* desc,
                                         const turnpike_layer_norm_weights* weights,
                                         const turnpike_options* options, turnpike_plan** plan,
                                         turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    const auto w = read("weights", weights);
    return LayerNorm::create(
        {d.size, or_default(d, d.epsilon, LayerNormDesc().epsilon), d.rms != 0},
        {from_c(w.scale), from_c(w.bias)}, o);
  });
}

turnpike_code turnpike_layer_norm_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                      float* y, size_t y_count, float* mean, size_t mean_count,
                                      float* inverse_deviation, size_t inverse_deviation_count,
                                      turnpike_error* error) {
  return with<LayerNorm>(plan, "layer_norm_run", error, [&](const LayerNorm& op) {
    return op.run(std::span(x, x_count), std::span(y, y_count), std::span(mean, mean_count),
                  std::span(inverse_deviation, inverse_deviation_count));
  });
}

turnpike_code turnpike_channel_scale_create(const turnpike_channel_scale_desc* desc,
                                            const turnpike_options* options, turnpike_plan** plan,
                                            turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return ChannelScale::create({as<Layout>(d.layout), d.channels, d.plane_size}, o);
  });
}

turnpike_code turnpike_channel_scale_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                         const float* scales, size_t scales_count, float* y,
                                         size_t y_count, turnpike_error* error) {
  return with<ChannelScale>(plan, "channel_scale_run", error, [&](const ChannelScale& op) {
    return op.run(std::span(x, x_count), std::span(scales, scales_count), std::span(y, y_count));
  });
}

turnpike_code turnpike_sequence_pool_create(const turnpike_sequence_pool_desc* desc,
                                            const turnpike_options* options, turnpike_plan** plan,
                                            turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return SequencePool::create({as<SequencePoolKind>(d.kind), d.width}, o);
  });
}

turnpike_code turnpike_sequence_pool_run(const turnpike_plan* plan, const float* x, size_t x_count,
                                         float* out, size_t out_count, turnpike_error* error) {
  return with<SequencePool>(plan, "sequence_pool_run", error, [&](const SequencePool& op) {
    return op.run(std::span(x, x_count), std::span(out, out_count));
  });
}

turnpike_code turnpike_embedding_pool_create(const turnpike_embedding_pool_desc* desc,
                                             const turnpike_options* options, turnpike_plan** plan,
                                             turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return EmbeddingPool::create({d.width, or_one(d.index_columns)}, o);
  });
}

turnpike_code turnpike_embedding_pool_run(const turnpike_plan* plan, const float* table,
                                          size_t table_count, const int64_t* indices,
                                          size_t indices_count, float* out, size_t out_count,
                                          turnpike_error* error) {
  return with<EmbeddingPool>(plan, "embedding_pool_run", error, [&](const EmbeddingPool& op) {
    return op.run(std::span(table, table_count), std::span(indices, indices_count),
                  std::span(out, out_count));
  });
}

turnpike_code turnpike_embedding_bag_create(const turnpike_embedding_bag_desc* desc,
                                            const turnpike_options* options, turnpike_plan** plan,
                                            turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return EmbeddingBag::create({as<EmbeddingBagKind>(d.kind), d.width}, o);
  });
}

turnpike_code turnpike_embedding_bag_run(const turnpike_plan* plan, const float* table,
                                         size_t table_count, const int64_t* indices,
                                         size_t indices_count, const int64_t* offsets,
                                         size_t offsets_count, const float* weights,
                                         size_t weights_count, float* out, size_t out_count,
                                         turnpike_error* error) {
  return with<EmbeddingBag>(plan, "embedding_bag_run", error, [&](const EmbeddingBag& op) {
    return op.run({table, table_count}, {indices, indices_count}, {offsets, offsets_count},
                  {weights, weights_count}, {out, out_count});
  });
}

turnpike_code turnpike_sgd_create(const turnpike_sgd_desc* desc, const turnpike_options* options,
                                  turnpike_plan** plan, turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Sgd::create({d.width}, o);
  });
}

turnpike_code turnpike_sgd_run(const turnpike_plan* plan, float learning_rate,
                               const float* gradient, size_t gradient_count, float* parameters,
                               size_t parameters_count, turnpike_error* error) {
  return with<Sgd>(plan, "sgd_run", error, [&](const Sgd& op) {
    return op.run(learning_rate, std::span(gradient, gradient_count),
                  std::span(parameters, parameters_count));
  });
}

turnpike_code turnpike_sgd_run_rows(const turnpike_plan* plan, float learning_rate,
                                    const float* gradient, size_t gradient_count,
                                    const int64_t* rows, size_t rows_count, float* parameters,
                                    size_t parameters_count, turnpike_error* error) {
  return with<Sgd>(plan, "sgd_run_rows", error, [&](const Sgd& op) {
    return op.run(learning_rate, std::span(gradient, gradient_count), std::span(rows, rows_count),
                  std::span(parameters, parameters_count));
  });
}

turnpike_code turnpike_adam_create(const turnpike_adam_desc* desc, const turnpike_options* options,
                                   turnpike_plan** plan, turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    return Adam::create(
        {d.size, or_default(d, d.beta1, AdamDesc().beta1), or_default(d, d.beta2, AdamDesc().beta2),
         or_default(d, d.epsilon, AdamDesc().epsilon), d.weight_decay,
         d.decoupled_weight_decay != 0, d.amsgrad != 0},
        o);
  });
}

turnpike_code turnpike_adam_run(const turnpike_plan* plan, float learning_rate, int64_t step,
                                const float* gradient, size_t gradient_count, float* parameters,
                                size_t parameters_count, float* first, size_t first_count,
                                float* second, size_t second_count, float* max_second,
                                size_t max_second_count, turnpike_error* error) {
  return with<Adam>(plan, "adam_run", error, [&](const Adam& op) {
    return op.run(learning_rate, step, {gradient, gradient_count}, {parameters, parameters_count},
                  {{first, first_count}, {second, second_count}, {max_second, max_second_count}});
  });
}

turnpike_code turnpike_crf_decoder_create(const turnpike_crf_decoder_desc* desc,
                                          const turnpike_crf_decoder_weights* weights,
                                          const turnpike_options* options, turnpike_plan** plan,
                                          turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) {
    const auto d = read("desc", desc);
    const auto w = read("weights", weights);
    return CrfDecoder::create({d.tags}, {from_c(w.transitions), from_c(w.start), from_c(w.end)}, o);
  });
}

turnpike_code turnpike_crf_decoder_run(const turnpike_plan* plan, const float* emissions,
                                       size_t emissions_count, int64_t* path, size_t path_count,
                                       float* score, size_t score_count, float* scratch,
                                       size_t scratch_count, turnpike_error* error) {
  return with<CrfDecoder>(plan, "crf_decoder_run", error, [&](const CrfDecoder& op) {
    return op.run(std::span(emissions, emissions_count), std::span(path, path_count),
                  std::span(score, score_count), std::span(scratch, scratch_count));
  });
}
