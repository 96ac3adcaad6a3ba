// What the oneDNN peer's files share. Each primitive has weights in the layout that it asks for, a
// scratchpad of its own, and arguments bound once for the C interface.
#pragma once

#include <dnnl.hpp>

#include "bench/peers/peers.h"

namespace bench::onednn {

using dnnl::algorithm;
using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

inline memory::desc floats(const memory::dims& dims, Tag tag) {
  return {dims, memory::data_type::f32, tag};
}
inline memory over(const memory::desc& desc, std::span<float> data) {
  return {desc, engine(), data.data()};
}

inline memory packed(const memory::desc& given, std::span<float> data, const memory::desc& wanted) {
  memory from = over(given, data);
  memory to(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
  return to;
}

inline dnnl::primitive_attr attributes() {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attr;
}

inline Call bound_call(const dnnl::primitive_desc_base& desc, std::map<int, memory> memories) {
  memories[DNNL_ARG_SCRATCHPAD] = memory(desc.scratchpad_desc(), engine());
  std::vector<dnnl_exec_arg_t> arguments;
  arguments.reserve(memories.size());
  for (const auto& [key, value] : memories) arguments.push_back({key, value.get()});
  return [primitive = dnnl::primitive(desc.get()), stream = dnnl::stream(engine()), memories,
          arguments] {
    dnnl_primitive_execute(primitive.get(), stream.get(), static_cast<int>(arguments.size()),
                           arguments.data());
  };
}

inline Call reorder(const memory& from, const memory& to) {
  return bound_call(dnnl::reorder::primitive_desc(from, to, attributes()),
                    {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

struct Unary {
  algorithm kind;
  float alpha = 0;
  float beta = 0;
};

// The steps that make an activation with its default parameters.
inline std::vector<Unary> steps_of(tp::ActivationKind kind) {
  switch (kind) {
    case tp::ActivationKind::relu: return {{algorithm::eltwise_relu}};
    case tp::ActivationKind::sigmoid: return {{algorithm::eltwise_logistic}};
    case tp::ActivationKind::tanh: return {{algorithm::eltwise_tanh}};
    case tp::ActivationKind::gelu: return {{algorithm::eltwise_gelu_erf}};
    case tp::ActivationKind::gelu_tanh: return {{algorithm::eltwise_gelu_tanh}};
    case tp::ActivationKind::silu: return {{algorithm::eltwise_swish, 1}};
    case tp::ActivationKind::hard_swish: return {{algorithm::eltwise_hardswish, 1 / 6.0f, 0.5f}};
    case tp::ActivationKind::clamp: return {{algorithm::eltwise_clip, 0, 6}};
    case tp::ActivationKind::selu:
      return {{algorithm::eltwise_elu, 1.6732632f}, {algorithm::eltwise_linear, 1.050701f}};
    default: return {};
  }
}

Ways conv_ways(Problem& p);
Ways matmul_ways(Problem& p);

}  // namespace bench::onednn
