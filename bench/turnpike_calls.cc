// Each case through the public API.
#include <stdexcept>

#include "bench/formulas.h"
#include "bench/problem.h"
#include "support/index_type.h"

namespace bench {
namespace {

struct Declined : std::exception {};

class Maker {
 public:
  Maker(Problem& problem, const tp::Options& options, std::string& description)
      : p_(problem), options_(options), description_(description) {}

  Call call() {
    switch (p_.family) {
      case Family::recurrent: return recurrent();
      case Family::pool: return pool();
      case Family::elementwise: return elementwise();
      case Family::dense:
        return unary(plan<tp::Dense>(
            tp::DenseDesc{.input_size = p_.k, .output_size = p_.n, .storage = p_.storage},
            tp::DenseWeights{.matrix = p_.in[1], .bias = p_.in[2]}));
      case Family::conv: return p_.op == "conv" ? conv() : stream_conv();
      case Family::matmul: return matmul();
      case Family::formula: return p_.formula ? formula() : activation();
      case Family::reduction: return reduction();
      case Family::model: return model();
      case Family::network: return network();
      default: return other();
    }
  }

 private:
  template <typename T>
  static T made(tp::Result<T> result) {
    if (result.error().code() == tp::ErrorCode::unsupported) throw Declined();
    if (!result) throw std::runtime_error(result.error().message());
    return *std::move(result);
  }

  template <typename Op, typename... Arguments>
  Op plan(const Arguments&... arguments) {
    Op op = made(Op::create(arguments..., options_));
    description_ = op.describe();
    return op;
  }

  // The output, which is checked before timing, shows whether the run was refused.
  template <typename Op, typename... Arguments>
  static Call bound_call(const Op& op, Arguments... arguments) {
    return [=] { op.run(arguments...); };
  }
  template <typename Op>
  Call unary(const Op& op) {
    return bound_call(op, in(0), p_.out);
  }
  [[nodiscard]] std::span<const float> in(std::size_t i) const { return p_.in[i]; }

  Call model() {
    const auto model = made(tp::AudioModel::load(p_.model_file, p_.model, options_));
    description_ = model.describe();
    const auto state = std::make_shared<tp::AudioState>(made(model.make_state()));
    return block_by_block(p_, [model, state](std::span<const float> x, std::span<float> y) {
      model.run(x, y, *state);
    });
  }

  Call network() {
    NetworkCase& c = *p_.network;
    auto loaded = tp::Network::load(c.file, c.desc, options_);
    if (!loaded && options_.backend != tp::Backend::jit)
      throw std::runtime_error(loaded.error().message());
    const tp::Network net = made(std::move(loaded));
    description_ = net.describe();
    std::vector<std::vector<tp::InputBuffer>> inputs(c.calls);
    for (const tp::TensorInfo& info : net.info().inputs) {
      for (std::size_t call = 0; call < c.calls; ++call)
        inputs[call].push_back(c.input(info.name).buffer<tp::InputBuffer>(call));
    }
    std::vector<tp::OutputBuffer> outputs;
    for (const tp::TensorInfo& info : net.info().outputs)
      outputs.push_back(c.output(info.name).buffer<tp::OutputBuffer>());
    const auto state = std::make_shared<tp::NetworkState>(made(net.make_state()));
    return [net, state, inputs, outputs, call = std::size_t{0}]() mutable {
      net.run(inputs[call], outputs, *state);
      if (++call == inputs.size()) call = 0;
    };
  }

  Call recurrent() {
    std::vector<tp::RecurrentWeights> weights;
    for (std::size_t i = 1; i < p_.in.size(); i += 4)
      weights.push_back({tp::WeightFormat::pytorch, in(i), in(i + 1), in(i + 2), in(i + 3)});
    const auto layer = plan<tp::Recurrent>(p_.layer, weights);
    const auto state = std::make_shared<tp::RecurrentState>(made(layer.make_state({p_.rows})));
    return [layer, state, x = in(0), y = p_.out, silence = p_.signal == Signal::silence] {
      // What a signal would have left behind.
      if (silence) std::ranges::fill(state->h(), 0.5f);
      layer.run(x, y, *state);
    };
  }

  Call pool() {
    if (!p_.backward) return unary(plan<tp::Pool>(p_.adaptive.value_or(p_.pool)));
    const auto backward = plan<tp::PoolBackward>(p_.pool);
    if (p_.pool.kind != tp::PoolKind::max) return bound_call(backward, in(1), p_.out);
    Call call;
    test::with_index_type(p_.pool_shape.index_bytes, [&]<typename Code>(Code) {
      std::vector<float> y(in(1).size());
      std::vector<Code> indices(y.size());
      made(tp::Pool::create(p_.pool)).run(in(0), y, indices);
      call = bound_call(backward, in(1), indices, p_.out);
    });
    return call;
  }

  template <typename Op, typename... Arguments>
  static Call with_scratch(const Op& op, std::size_t values, Arguments... arguments) {
    return [=, scratch = std::vector<float>(values)]() mutable { op.run(arguments..., scratch); };
  }

  Call conv() {
    const auto op = plan<tp::Conv>(p_.conv, tp::ConvWeights{.kernel = in(1), .bias = in(2)});
    return with_scratch(op, op.shape().scratch_values, in(0), p_.out);
  }

  Call stream_conv() {
    const tp::ConvDesc& c = p_.conv;
    const auto op =
        plan<tp::StreamingConv>(tp::StreamingConvDesc{.layout = c.layout,
                                                      .input_channels = c.input_channels,
                                                      .output_channels = c.output_channels,
                                                      .groups = c.groups,
                                                      .kernel = c.axes[0].kernel,
                                                      .stride = c.axes[0].stride,
                                                      .dilation = c.axes[0].dilation,
                                                      .activation = c.activation,
                                                      .storage = c.storage},
                                tp::ConvWeights{.kernel = in(1), .bias = in(2)});
    const auto state = std::make_shared<tp::StreamingConvState>(made(op.make_state()));
    state->set_history(in(3));
    return [op, state, x = in(4), y = p_.out] { op.run(x, y, *state); };
  }

  Call matmul() {
    const auto op = plan<tp::MatMul>(p_.matmul);
    return with_scratch(op, op.scratch_values(), in(0), in(1), p_.out);
  }

  Call elementwise() {
    const auto op = plan<tp::Elementwise>(tp::ElementwiseDesc{p_.elementwise, p_.n});
    if (p_.in.size() == 2) return bound_call(op, in(0), in(1), p_.out);
    return p_.elementwise <= tp::ElementwiseOp::scale_add ? bound_call(op, 0.5f, in(0), p_.out)
                                                          : unary(op);
  }

  Call formula() {
    tp::FormulaBuilder builder;
    std::vector<tp::Term> terms;
    for (const Operand operand : p_.formula->operands)
      terms.push_back(builder.input(shape_of(operand, p_.rows, p_.n)));
    for (const tp::Term& result : p_.formula->results(terms)) builder.result(result);
    const auto op = plan<tp::Formula>(builder);
    std::vector<std::span<float>> outputs;
    for (std::size_t at = 0; at < p_.out.size(); at += op.size())
      outputs.push_back(p_.out.subspan(at, op.size()));
    return bound_call(op, std::vector<std::span<const float>>(p_.in.begin(), p_.in.end()), outputs);
  }

  Call activation() {
    const auto op = plan<tp::Formula>(
        tp::FormulaDesc{{{p_.n}}}, [&](const tp::Term& x) { return activate({p_.activation}, x); });
    return [op, x = in(0), y = p_.out] { op.run({x}, {y}); };
  }

  Call reduction() {
    const auto op = plan<tp::Reduction>(
        tp::ReductionDesc{.op = p_.reduction, .size = p_.n, .inner_size = p_.k});
    if (p_.positions.empty()) return unary(op);
    return [op, x = in(0), out = std::span(p_.positions)] { op.run_positions(x, out); };
  }

  Call embedding_bag() {
    std::vector<Index> offsets(p_.rows);
    for (Index bag = 0; bag < p_.rows; ++bag) offsets[bag] = bag * p_.steps;
    return bound_call(plan<tp::EmbeddingBag>(tp::EmbeddingBagDesc{p_.bag, p_.n}), in(0),
                      std::span(p_.indices), offsets, p_.out);
  }

  // A step may write subnormal parameters and moments back as zeros, so they are put back.
  Call optimiser(const Call& step) {
    if (p_.signal == Signal::noise) return step;
    return [&problem = p_, step] {
      problem.reset();
      step();
    };
  }

  Call other() {
    const std::string& op = p_.op;
    const Index n = p_.n;
    const std::span indices(p_.indices);
    if (op == "broadcast_rows") return unary(plan<tp::BroadcastRows>(tp::BroadcastRowsDesc{n}));
    if (op.ends_with("softmax"))
      return unary(plan<tp::Softmax>(tp::SoftmaxDesc{n, p_.k, op == "log_softmax"}));
    if (op == "rms_norm")
      return unary(plan<tp::LayerNorm>(tp::LayerNormDesc{.size = n, .rms = true},
                                       tp::LayerNormWeights{in(1)}));
    if (op == "embedding_bag") return embedding_bag();
    if (op == "layer_norm")
      return unary(plan<tp::LayerNorm>(tp::LayerNormDesc{n}, tp::LayerNormWeights{in(1), in(2)}));
    if (op == "strided_scale")
      return bound_call(plan<tp::StridedScale>(tp::StridedScaleDesc{n, p_.k}), 0.5f, in(0), p_.out);
    if (op == "channel_scale")
      return bound_call(plan<tp::ChannelScale>(tp::ChannelScaleDesc{p_.pool.layout, n, p_.k}),
                        in(0), in(1), p_.out);
    if (op == "reorder")
      return unary(
          plan<tp::Reorder>(tp::ReorderDesc{tp::Layout::channels_first, p_.pool.layout, n, p_.k}));
    if (op == "sequence_pool")
      return unary(plan<tp::SequencePool>(tp::SequencePoolDesc{tp::SequencePoolKind::average, n}));
    if (op == "embedding_pool")
      return bound_call(plan<tp::EmbeddingPool>(tp::EmbeddingPoolDesc{n}), in(0), indices, p_.out);
    if (op == "sgd")
      return optimiser(bound_call(plan<tp::Sgd>(tp::SgdDesc{n}), 0.01f, in(0), p_.out));
    if (op == "adam")
      return optimiser(bound_call(plan<tp::Adam>(tp::AdamDesc{n}), 0.01f, 10, in(0), p_.out,
                                  tp::AdamMoments{p_.in[1], p_.in[2]}));
    if (op == "crf")
      return bound_call(plan<tp::CrfDecoder>(tp::CrfDecoderDesc{n}, tp::CrfDecoderWeights{in(1)}),
                        in(0), indices, p_.out, p_.in[2]);
    if (op == "lstm_cell")
      return bound_call(plan<tp::LstmCell>(tp::LstmCellDesc{n}, tp::LstmCellWeights{}), in(0),
                        in(1), p_.in[2], p_.out);
    if (op == "gru_cell")
      return bound_call(plan<tp::GruCell>(tp::GruCellDesc{n}), in(0), in(1), p_.out);
    if (op != "abs_sum") throw std::runtime_error("no call for " + op);
    return unary(plan<tp::Reduction>(tp::ReductionDesc{tp::ReductionOp::abs_sum, n, p_.k}));
  }

  Problem& p_;
  const tp::Options& options_;
  std::string& description_;
};

}  // namespace

std::optional<Call> turnpike_call(Problem& problem, const tp::Options& options,
                                  std::string& description) {
  try {
    return Maker(problem, options, description).call();
  } catch (const Declined&) {
    return {};
  }
}

}  // namespace bench
