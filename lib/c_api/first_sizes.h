// The size of each growable struct in the release that introduced it. No caller has a shorter one,
// so a smaller `struct_size` is a mistake. A line here stays as it is when its struct gains fields.
#pragma once

#include <cstddef>

#include "turnpike/turnpike_c.h"

namespace turnpike::detail {

#define TURNPIKE_FIRST_ENDED_WITH(Struct, field)            \
  constexpr size_t first_size(const Struct*) {              \
    return offsetof(Struct, field) + sizeof(Struct::field); \
  }

TURNPIKE_FIRST_ENDED_WITH(turnpike_options, threads)
TURNPIKE_FIRST_ENDED_WITH(turnpike_jit_counters, live_kernels_limit)
TURNPIKE_FIRST_ENDED_WITH(turnpike_elementwise_desc, size)
TURNPIKE_FIRST_ENDED_WITH(turnpike_broadcast_rows_desc, type)
TURNPIKE_FIRST_ENDED_WITH(turnpike_dense_desc, storage)
TURNPIKE_FIRST_ENDED_WITH(turnpike_dense_weights, bias)
TURNPIKE_FIRST_ENDED_WITH(turnpike_lstm_cell_desc, activations)
TURNPIKE_FIRST_ENDED_WITH(turnpike_lstm_cell_weights, peepholes)
TURNPIKE_FIRST_ENDED_WITH(turnpike_gru_cell_desc, activations)
TURNPIKE_FIRST_ENDED_WITH(turnpike_recurrent_desc, reverse_activations)
TURNPIKE_FIRST_ENDED_WITH(turnpike_recurrent_weights, projection)
TURNPIKE_FIRST_ENDED_WITH(turnpike_recurrent_state_desc, layout)
TURNPIKE_FIRST_ENDED_WITH(turnpike_pool_desc, indices)
TURNPIKE_FIRST_ENDED_WITH(turnpike_pool_shape, index_bytes)
TURNPIKE_FIRST_ENDED_WITH(turnpike_reorder_desc, plane_size)
TURNPIKE_FIRST_ENDED_WITH(turnpike_reduction_desc, stride)
TURNPIKE_FIRST_ENDED_WITH(turnpike_strided_scale_desc, stride)
TURNPIKE_FIRST_ENDED_WITH(turnpike_softmax_desc, inner_size)
TURNPIKE_FIRST_ENDED_WITH(turnpike_layer_norm_desc, zero_is_literal)
TURNPIKE_FIRST_ENDED_WITH(turnpike_layer_norm_weights, bias)
TURNPIKE_FIRST_ENDED_WITH(turnpike_channel_scale_desc, plane_size)
TURNPIKE_FIRST_ENDED_WITH(turnpike_sequence_pool_desc, width)
TURNPIKE_FIRST_ENDED_WITH(turnpike_embedding_pool_desc, index_columns)
TURNPIKE_FIRST_ENDED_WITH(turnpike_sgd_desc, width)
TURNPIKE_FIRST_ENDED_WITH(turnpike_adam_desc, zero_is_literal)
TURNPIKE_FIRST_ENDED_WITH(turnpike_crf_decoder_desc, tags)
TURNPIKE_FIRST_ENDED_WITH(turnpike_crf_decoder_weights, end)
TURNPIKE_FIRST_ENDED_WITH(turnpike_formula_shape, values)
TURNPIKE_FIRST_ENDED_WITH(turnpike_matmul_desc, transpose_b)
TURNPIKE_FIRST_ENDED_WITH(turnpike_conv_desc, activation)
TURNPIKE_FIRST_ENDED_WITH(turnpike_conv_weights, bias)
TURNPIKE_FIRST_ENDED_WITH(turnpike_conv_shape, scratch_values)
TURNPIKE_FIRST_ENDED_WITH(turnpike_streaming_conv_desc, activation)
TURNPIKE_FIRST_ENDED_WITH(turnpike_embedding_bag_desc, width)
TURNPIKE_FIRST_ENDED_WITH(turnpike_audio_model_desc, zero_is_literal)
TURNPIKE_FIRST_ENDED_WITH(turnpike_audio_model_info, is_recurrent)
TURNPIKE_FIRST_ENDED_WITH(turnpike_network_desc, storage)

#undef TURNPIKE_FIRST_ENDED_WITH

}  // namespace turnpike::detail
