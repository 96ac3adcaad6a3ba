#include "support/every_op.h"

#include <algorithm>
#include <optional>

#include "models/random_model.h"
#include "models/small_models.h"
#include "networks/small_networks.h"
#include "support/recurrent_problem.h"
#include "support/targets.h"

namespace test {
namespace {

using Index = std::int64_t;
using Floats = std::vector<float>;
using In = std::span<const float>;
using Out = std::span<float>;

In some_weights(Index count) {
  static const Floats weights = Random(3).values(Index{200} * 400, 0.1);
  return In(weights).first(count);
}

class Catalogue {
 public:
  // make(options) gives a Result; run(plan, x, out) gets `inputs` seeded values and `outputs`
  // zeros.
  template <typename Make, typename Run>
  void add(const std::string& name, Index inputs, Index outputs, Make make, Run run) {
    const auto plan = std::make_shared<std::optional<std::decay_t<decltype(*make({}))>>>();
    const auto output = std::make_shared<Floats>(outputs);
    const auto create = [=](const tp::Options& options) {
      auto result = make(options);
      if (result) plan->emplace(std::move(*result));
      return result.error();
    };
    ops.push_back(
        {name, create,
         [=, x = Random(1).values(inputs, amplitude)]() mutable { return run(**plan, x, *output); },
         [=] { plan->reset(); }, output, [=] { return tp::Plan(**plan); }});
  }

  template <typename Op, typename... Arguments>
  static auto maker(Arguments... arguments) {
    return [=](const tp::Options& options) { return Op::create(arguments..., options); };
  }
  template <typename Op, typename... Arguments>
  void add_unary(const std::string& name, Index inputs, Index outputs, Arguments... arguments) {
    add(name, inputs, outputs, maker<Op>(arguments...),
        [](const Op& op, In x, Out out) { return op.run(x, out); });
  }

  void add_recurrent(const std::string& name, const tp::RecurrentDesc& desc, Index batch,
                     Index steps) {
    struct Layer : tp::Recurrent {
      tp::RecurrentState state;
    };
    Random random(2);
    const auto problem =
        std::make_shared<RecurrentProblem>(desc, random, RecurrentProblem::Tensors{});
    std::vector<std::int32_t> lengths(batch, static_cast<std::int32_t>(steps));
    lengths.back() -= 1;
    const auto make = [=](const tp::Options& options) -> tp::Result<Layer> {
      const auto plan = problem->create(options);
      auto state = plan ? plan->make_state({batch, steps}) : plan.error();
      if (!state) return state.error();
      return Layer{*plan, *std::move(state)};
    };
    add(name, steps * batch * desc.input_size, steps * batch * problem->output_size(), make,
        [=](Layer& layer, In x, Out y) { return layer.run(x, y, layer.state, lengths); });
  }

  void add_pools(const std::string& name, tp::PoolDesc desc) {
    const tp::PoolShape shape = tp::Pool::create(desc, {tp::Backend::highway})->shape();
    const auto in = static_cast<Index>(shape.input_values);
    const auto out = static_cast<Index>(shape.output_values);
    add_unary<tp::Pool>("max " + name, in, out, desc);
    desc.kind = tp::PoolKind::average;
    add_unary<tp::Pool>("average " + name, in, out, desc);
    add_unary<tp::PoolBackward>("average backward " + name, out, in, desc);
    desc.kind = tp::PoolKind::lp;
    add_unary<tp::Pool>("lp " + name, in, out, desc);
    desc.kind = tp::PoolKind::max;
    desc.indices = tp::PoolIndices::tensor;
    add("max with indices " + name, in, out, maker<tp::Pool>(desc),
        [indices = std::vector<Index>(out)](const tp::Pool& op, In x, Out y) mutable {
          return op.run(x, y, indices);
        });
    desc.indices = tp::PoolIndices::window;
    add("max backward " + name, out, in, maker<tp::PoolBackward>(desc),
        [indices = std::vector<std::uint8_t>(out, 1)](const tp::PoolBackward& op, In dy, Out dx) {
          return op.run(dy, indices, dx);
        });
  }

  // Here it is run(plan, x, out, scratch).
  template <typename Make, typename Run>
  void add_with_scratch(const std::string& name, Index inputs, Index outputs, Make make, Run run) {
    // Enough for any plan of these sizes, since create() must not allocate it.
    const auto scratch = std::make_shared<Floats>(8 * (inputs + outputs) + 16384);
    add(name, inputs, outputs, make,
        [=](const auto& op, In x, Out y) { return run(op, x, y, *scratch); });
  }

  void add_conv(const std::string& name, const tp::ConvDesc& desc, Index batch) {
    const tp::ConvWeights weights = {
        .kernel = some_weights(desc.input_channels * desc.output_channels / desc.groups *
                               desc.axes[0].kernel * desc.axes[1].kernel)};
    const tp::ConvShape shape = tp::Conv::create(desc, weights, {tp::Backend::highway})->shape();
    add_with_scratch(
        name, batch * static_cast<Index>(shape.input_values),
        batch * static_cast<Index>(shape.output_values), maker<tp::Conv>(desc, weights),
        [](const tp::Conv& op, In x, Out y, Out scratch) { return op.run(x, y, scratch); });
  }

  void add_matmul(const std::string& name, const tp::MatMulDesc& desc, Index batch) {
    const Index a_values = batch * desc.m * desc.k;
    add_with_scratch(
        name, a_values, batch * desc.m * desc.n, maker<tp::MatMul>(desc),
        [b = some_weights(desc.k * desc.n)](const tp::MatMul& op, In a, Out y, Out scratch) {
          return op.run(a, b, y, scratch);
        });
  }

  void add_stream(const std::string& name, const tp::StreamingConvDesc& desc, Index frames) {
    struct Stream : tp::StreamingConv {
      tp::StreamingConvState state;
    };
    const tp::ConvWeights weights = {
        .kernel = some_weights(desc.input_channels * desc.output_channels * desc.kernel)};
    const auto make = [=](const tp::Options& options) -> tp::Result<Stream> {
      const auto plan = tp::StreamingConv::create(desc, weights, options);
      auto state = plan ? plan->make_state() : plan.error();
      if (!state) return state.error();
      return Stream{*plan, *std::move(state)};
    };
    add(name, frames * desc.input_channels, frames * desc.output_channels, make,
        [](Stream& stream, In x, Out y) {
          stream.state.reset();
          return stream.run(x, y, stream.state);
        });
  }

  // The frames fill several of a model's blocks, and a part of one.
  void add_model(const std::string& name, const reference::Json& file) {
    struct Voice : tp::AudioModel {
      tp::AudioState state;
    };
    const auto make = [text = file.print()](const tp::Options& options) -> tp::Result<Voice> {
      const auto model = tp::AudioModel::load(bytes_of(text), {}, options);
      auto state = model ? model->make_state() : model.error();
      if (!state) return state.error();
      return Voice{*model, *std::move(state)};
    };
    add(name, 300, 300, make, [](Voice& voice, In x, Out y) {
      voice.state.reset();
      return voice.run(x, y, voice.state);
    });
  }

  // The second call reads what the first has carried.
  void add_network(const std::string& name, const SmallNetwork& file) {
    struct Stream : tp::Network {
      tp::NetworkState state;
    };
    const auto make = [=](const tp::Options& options) -> tp::Result<Stream> {
      const auto network = tp::Network::load(file.model, file.desc, options);
      auto state = network ? network->make_state() : network.error();
      if (!state) return state.error();
      return Stream{*network, *std::move(state)};
    };
    add(name, file.inputs, file.outputs, make, [](Stream& stream, In x, Out y) {
      stream.state.reset();
      const tp::Status first = stream.run({x}, {y}, stream.state);
      return first ? stream.run({x}, {y}, stream.state) : first;
    });
  }

  // The second input is broadcast along the last axis, or along the first.
  void add_formula(const std::string& name, Index rows, Index columns, bool per_row) {
    const tp::FormulaDesc desc = {{{rows, columns}, {per_row ? rows : 1, per_row ? 1 : columns}}};
    const auto expression = [](const tp::Term& x, const tp::Term& y) {
      return x * sigmoid(x + y) + sin(y);
    };
    add(name, rows * columns, rows * columns, maker<tp::Formula>(desc, expression),
        [count = per_row ? rows : columns](const tp::Formula& op, In x, Out y) {
          return op.run({x, x.first(count)}, {y});
        });
  }

  double amplitude;
  std::vector<OpUnderTest> ops = {};
};

void add_threaded_ops(Catalogue& c, Index scale) {
  const Index n = 50 * scale;
  for (const Index rows : {scale * 7, scale * 100}) {
    c.add_unary<tp::Dense>("dense", rows * 100, rows * n,
                           tp::DenseDesc{100, n, {tp::ActivationKind::elu}},
                           tp::DenseWeights{.matrix = some_weights(100 * n)});
  }
  // A narrow layer, and two that are too deep for one call of the kernel.
  for (const auto& [k, outputs] : {std::pair<Index, Index>{400, 2}, {2400, 33}, {40'000, 1}}) {
    const Index rows = k < 1000 ? 200 * scale : 7 * scale;
    c.add_unary<tp::Dense>("dense", rows * k, rows * outputs,
                           tp::DenseDesc{k, outputs, {tp::ActivationKind::elu}},
                           tp::DenseWeights{.matrix = some_weights(k * outputs)});
  }
  c.add_recurrent("many small grus", {tp::Cell::gru, 4, 3}, 35 * scale, 5 * scale * scale);
  c.add_recurrent("small lstm", {tp::Cell::lstm, 2, 20}, 3, 20 * scale);
  c.add_recurrent("lstm",
                  {.cell = tp::Cell::lstm,
                   .input_size = 9,
                   .hidden_size = 70 * scale,
                   .storage = tp::WeightStorage::bf16},
                  1, 3);
  c.add_recurrent("stacked lstm",
                  {tp::Cell::lstm, 9, 20 * scale, 2, tp::Direction::bidirectional,
                   tp::SequenceLayout::batch_major, 11},
                  7, 4);
  c.add_recurrent("gru",
                  {.cell = tp::Cell::gru,
                   .input_size = 9,
                   .hidden_size = 80 * scale,
                   .gru_reset = tp::GruReset::before},
                  5, 3);
  c.add_recurrent("rnn", {tp::Cell::rnn, 9, 40}, 9 * scale, 3 * scale);
  for (const tp::Layout layout : {tp::Layout::channels_first, tp::Layout::channels_last}) {
    for (const Index kernel : {2, 7}) {
      const tp::PoolAxis axis = {9 * scale, kernel, kernel == 2 ? 2 : 1, 1, 1, 1};
      c.add_pools("pool " + std::to_string(kernel),
                  {.layout = layout, .channels = 19 * scale, .axes = {axis, axis}});
    }
  }
}

void add_convolutions_and_formulas(Catalogue& c, Index scale) {
  const Index more = scale * scale;
  const tp::ConvAxis image = {7 * scale, 3, 1, 1, 1, 1};
  for (const tp::Layout layout : {tp::Layout::channels_first, tp::Layout::channels_last}) {
    c.add_conv("conv",
               {.layout = layout,
                .input_channels = 5,
                .output_channels = 8 * scale,
                .axes = {image, {9 * scale, 3}},
                .activation = {tp::ActivationKind::gelu}},
               2);
    c.add_conv("depthwise conv", {layout, 19 * scale, 19 * scale, 19 * scale, {image, image}}, 1);
    c.add_conv("transposed conv",
               {.layout = layout,
                .input_channels = 3 * scale,
                .output_channels = 2,
                .axes = {{40 * more * more, 5, 2}},
                .transposed = true},
               1);
    c.add_stream("stream", {layout, 3 * more, 5 * more, 1, 3, 1, 4}, 70);
  }
  const Index rows = 8 * more * more;
  c.add_unary<tp::Pool>("max pool by running maxima", 64 * rows, 64 * rows,
                        tp::PoolDesc{.layout = tp::Layout::channels_last,
                                     .channels = 16,
                                     .axes = {{rows, 15, 1, 1, 7, 7}, {4}}});
  c.add_unary<tp::Pool>(
      "global pool", 49 * rows, rows,
      tp::PoolDesc{
          .kind = tp::PoolKind::average, .channels = rows, .axes = {{7}, {7}}, .global = true});
  c.add_matmul("matmul", {9 * scale, 11 * scale, 20 * scale}, 2 * scale);
  c.add_matmul("transposed matmul", {9 * scale, 11 * scale, 20 * scale, true, true}, 2 * scale);
  c.add_formula("formula", 3 * more, 100 * more, false);
  c.add_formula("formula of short rows", 50 * more * more, 3, true);
}

}  // namespace

std::vector<OpUnderTest> every_op(bool large, double amplitude) {
  Catalogue c = {amplitude};
  add_threaded_ops(c, large ? 4 : 1);
  add_convolutions_and_formulas(c, large ? 4 : 1);
  if (has_models())
    c.add_network("convolutional network", convolutional_network(large ? 48 : 3, large ? 400 : 4));
  if (large) return c.ops;
  if (has_models()) {
    c.add_model("WaveNet model", small_slimmable_wavenet());
    c.add_model("LSTM model", small_lstm());
    c.add_network("recurrent network", recurrent_network());
    c.add_network("attention network", attention_network());
  }
  static const Floats transitions = Random(4).values(400);
  const std::vector<Index> rows = {1, 0, 1};
  c.add_unary<tp::Elementwise>("tanh", 100, 100, tp::ElementwiseDesc{tp::ElementwiseOp::tanh, 100});
  c.add_unary<tp::BroadcastRows>("broadcast_rows", 20, 100, tp::BroadcastRowsDesc{20});
  c.add_unary<tp::Reorder>("reorder", 100, 100, tp::ReorderDesc{.channels = 20, .plane_size = 5});
  c.add_unary<tp::Reduction>("max", 100, 2, tp::ReductionDesc{tp::ReductionOp::max, 50});
  c.add_unary<tp::Softmax>("softmax", 100, 100, tp::SoftmaxDesc{50});
  c.add_unary<tp::LayerNorm>("layer norm", 400, 400, tp::LayerNormDesc{400},
                             tp::LayerNormWeights{transitions});
  c.add_unary<tp::Reduction>("mean of columns", 400, 40,
                             tp::ReductionDesc{tp::ReductionOp::mean, 10, 1, 20});
  c.add("argmin", 400, 40,
        Catalogue::maker<tp::Reduction>(tp::ReductionDesc{tp::ReductionOp::argmin, 10, 1, 20}),
        [positions = std::vector<Index>(40)](const auto& op, In x, Out out) mutable {
          const tp::Status status = op.run_positions(x, positions);
          std::ranges::transform(positions, out.begin(),
                                 [](Index i) { return static_cast<float>(i); });
          return status;
        });
  c.add_unary<tp::Softmax>("log softmax", 100, 100, tp::SoftmaxDesc{10, 5, true});
  c.add_unary<tp::LayerNorm>("rms norm", 400, 400, tp::LayerNormDesc{.size = 40, .rms = true},
                             tp::LayerNormWeights{});
  c.add_unary<tp::Pool>(
      "average adaptive pool", 330, 60,
      tp::PoolDesc{
          .kind = tp::PoolKind::average, .channels = 3, .axes = {{10}, {11}}, .adaptive = {4, 5}});
  c.add("embedding bag", 40, 40,
        Catalogue::maker<tp::EmbeddingBag>(tp::EmbeddingBagDesc{tp::EmbeddingBagKind::mean, 20}),
        [=, offsets = std::vector<Index>{0, 2}](const auto& op, In x, Out out) {
          return op.run(x, rows, offsets, out);
        });
  c.add_unary<tp::SequencePool>("sequence pool", 100, 20,
                                tp::SequencePoolDesc{tp::SequencePoolKind::sqrt, 20});
  c.add("lstm cell", 100, 40,
        Catalogue::maker<tp::LstmCell>(tp::LstmCellDesc{20},
                                       tp::LstmCellWeights{In(transitions).first(60)}),
        [](const auto& op, In x, Out out) {
          return op.run(x.first(80), x.last(20), out.first(20), out.last(20));
        });
  c.add("gru cell", 80, 20, Catalogue::maker<tp::GruCell>(tp::GruCellDesc{20}),
        [](const auto& op, In x, Out out) { return op.run(x.first(60), x.last(20), out); });
  c.add("strided scale", 50, 50, Catalogue::maker<tp::StridedScale>(tp::StridedScaleDesc{50, 3}),
        [](const auto& op, In x, Out out) { return op.run(2, x, out); });
  c.add("channel scale", 80, 80,
        Catalogue::maker<tp::ChannelScale>(tp::ChannelScaleDesc{tp::Layout::blocked8, 5, 10}),
        [](const auto& op, In x, Out out) { return op.run(x, x.first(5), out); });
  c.add("embedding pool", 40, 20, Catalogue::maker<tp::EmbeddingPool>(tp::EmbeddingPoolDesc{20}),
        [=](const auto& op, In x, Out out) { return op.run(x, rows, out); });
  c.add("sgd", 60, 40, Catalogue::maker<tp::Sgd>(tp::SgdDesc{20}),
        [=](const auto& op, In x, Out out) { return op.run(0.1f, x, rows, out); });
  c.add("adam", 20, 60, Catalogue::maker<tp::Adam>(tp::AdamDesc{20}),
        [](const auto& op, In x, Out out) {
          return op.run(0.1f, 1, x, out.first(20), {out.subspan(20, 20), out.last(20)});
        });
  c.add(
      "crf", 60, 61,
      Catalogue::maker<tp::CrfDecoder>(tp::CrfDecoderDesc{20}, tp::CrfDecoderWeights{transitions}),
      [path = rows](const auto& op, In x, Out out) mutable {
        return op.run(x, path, out.first(1), out.last(60));
      });
  return c.ops;
}

}  // namespace test
