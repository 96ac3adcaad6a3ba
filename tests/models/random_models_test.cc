// Seeded files of every family against the reference.
#include "models/model_check.h"

namespace test {
namespace {

void check_info(const tp::AudioModelInfo& info, const reference::ModelFacts& want) {
  REQUIRE(info.input_channels == want.input_channels);
  REQUIRE(info.output_channels == want.output_channels);
  CHECK(info.look_back == want.look_back);
  CHECK(info.is_recurrent == want.is_recurrent);
  CHECK(info.weights == want.weights);
}

void check_stream(const tp::AudioModel& model, const Floats& signal,
                  const std::vector<double>& want, Edge edge) {
  const Index inputs = model.info().input_channels;
  const Index outputs = model.info().output_channels;
  tp::AudioState state = made(model.make_state());
  const Guarded input(signal, edge);
  const Guarded whole(std::ssize(want), edge);
  ok(model.run(input, whole, state));
  sounds_like(whole, want);
  same_bits(input, signal);

  // Again after each reset: in other blocks, and in place. A narrower output can start where the
  // input does only in the first call.
  const Guarded apart(std::ssize(want), edge);
  const std::span<float> cut = outputs == inputs ? input : apart;
  state.reset();
  ok(run_in_blocks(model, input, cut, state, kRandomBlocks));
  same_bits(cut, whole);
  if (outputs < inputs) {
    const std::span<float> front = std::span(input).first(want.size());
    state.reset();
    ok(model.run(input, front, state));
    same_bits(front, whole);
  }

  // A frame at a time. Then a copy of the state goes on, with less than a vector beside the guards.
  constexpr Index kSingles = 35;
  constexpr Index kMore = 7;
  state.reset();
  Floats singles(kSingles * outputs, kNan);
  ok(run_in_blocks(model, std::span(signal).first(kSingles * inputs), singles, state, 1));
  same_bits(singles, std::span(whole).first(singles.size()));
  tp::AudioState copy = made(model.make_state());
  ok(copy.copy_from(state));
  const auto next = signal.begin() + kSingles * inputs;
  const Guarded more(kMore * outputs, edge);
  ok(model.run(Guarded(Floats(next, next + kMore * inputs), edge), more, copy));
  same_bits(more, std::span(whole).subspan(singles.size(), kMore * outputs));
}

void check_settled(const tp::AudioModel& model) {
  const tp::AudioModelInfo& info = model.info();
  const Index frames = std::min<Index>(info.look_back, 100) + 10;
  const Floats got = play(model, Floats(frames * info.input_channels));
  Floats constant;
  for (Index t = 0; t < frames; ++t)
    constant.insert(constant.end(), got.end() - info.output_channels, got.end());
  // At rest, a recurrent state can still circle in its last bits.
  close_to(got, constant, info.is_recurrent ? Tolerance{2e-6, 2e-6} : Tolerance{});
}

void check_model(const Json& file, const tp::AudioModelDesc& desc, Index rate_multiple, Edge edge) {
  const reference::Playback playback = {desc.size, rate_multiple};
  const reference::ModelFacts facts = reference::model_facts(file, playback);
  // Each history is a part of the look-back and a block or two, so each wraps three times or more.
  const Index frames = 500 + 3 * facts.look_back;
  const Floats signal = Random(frames).values(frames * facts.input_channels);
  const std::vector<double> want = reference::play(file, signal, playback);
  const std::string text = file.print();
  on_each(targets(), [&](const Target& target) {
    const auto model =
        made_on(target, tp::AudioModel::load(bytes_of(text), desc, target.options()));
    check_info(model.info(), facts);
    check_stream(model, signal, want, edge);
    check_settled(model);
  });
}

// Calls body(file, seed) for `share` times the usual number of seeds.
template <typename Body>
void on_each_file(Family family, double share, const Body& body) {
  INFO("family ", static_cast<int>(family));
  for (int seed = 0; seed < share * model_seeds(); ++seed) {
    CAPTURE(seed);
    body(random_model_json(family, seed), seed);
  }
}

void check_family(Family family, double share) {
  on_each_file(family, share,
               [](const Json& file, int seed) { check_model(file, {}, 1, edge_for(seed)); });
}

constexpr double kWavenetShare = 4;
constexpr double kRtneuralShare = 2;

TEST_SUITE_BEGIN("random_models");

TEST_CASE("WaveNet") { check_family(Family::wavenet, kWavenetShare); }
TEST_CASE("LSTM") { check_family(Family::lstm, 0.5); }
TEST_CASE("ConvNet") { check_family(Family::convnet, 1); }
TEST_CASE("Linear") { check_family(Family::linear, 1); }
TEST_CASE("RTNeural") { check_family(Family::rtneural, kRtneuralShare); }
TEST_CASE("AIDA-X") { check_family(Family::aidax, 0.5); }
TEST_CASE("GuitarML") { check_family(Family::guitarml, 0.5); }

TEST_CASE("slimmable WaveNets and containers, at several sizes") {
  for (const Family family : {Family::slimmable_wavenet, Family::container}) {
    on_each_file(family, 0.5, [](const Json& file, int seed) {
      for (const double size : {0.0, seed % 2 == 0 ? 0.5 : 0.79, 1.0}) {
        CAPTURE(size);
        check_model(file, {.size = size}, 1, edge_for(seed));
      }
    });
  }
}

TEST_CASE("info().sizes are where the model changes") {
  for (const Family family : {Family::slimmable_wavenet, Family::container}) {
    on_each_file(family, 1, [](const Json& file, int) {
      const auto model = made(load(file, {}, {tp::Backend::highway}));
      const std::span<const double> sizes = model.info().sizes;
      const auto weights_at = [&](double size) {
        return reference::model_facts(file, {size}).weights;
      };
      const std::size_t submodels = file.get("config").get("submodels").items.size();
      REQUIRE(!sizes.empty());
      CHECK(sizes[0] == 0);
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        CAPTURE(sizes[i]);
        // The product of a size and a count is rounded, so its last bit can tip it either way.
        const double last = i + 1 < sizes.size() ? sizes[i + 1] - 0x1p-50 : 1;
        REQUIRE(sizes[i] <= last);
        CHECK(weights_at(sizes[i]) == weights_at(last));
        if (i > 0 && submodels == 0) CHECK(weights_at(sizes[i]) > weights_at(sizes[i - 1]));
      }
      if (submodels > 0) CHECK(sizes.size() == submodels);
      const double middle = sizes[sizes.size() / 2];
      CHECK(made(load(file, {.size = middle})).info().weights == weights_at(middle));
    });
  }
}

TEST_CASE("at a multiple of its rate, a model of convolutions has that multiple of its dilations") {
  for (const Family family : {Family::wavenet, Family::convnet, Family::linear, Family::rtneural}) {
    on_each_file(family, 0.25, [](const Json& file, int seed) {
      const Index multiple = 2 + seed % 3;
      const double own = file.get("sample_rate").number_or(48'000);
      const tp::AudioModelDesc desc = {.sample_rate = static_cast<double>(multiple) * own};
      if (!reference::model_facts(file).is_recurrent)
        return check_model(file, desc, multiple, edge_for(seed));
      refused(load(file, desc), ErrorCode::unsupported, Json(own).print());
    });
  }
}

TEST_CASE("the usual seeds have every feature of a WaveNet and every RTNeural layer") {
  const auto check_words = [](Family family, double share,
                              std::initializer_list<const char*> words) {
    std::string text;
    for (int seed = 0; seed < share * kUsualModelSeeds; ++seed) {
      Json file = random_model_json(family, seed);
      file.erase("weights");
      text += file.print({.space = ""});
    }
    std::erase(text, '"');
    for (const std::string word : words) CHECK_MESSAGE(text.find(word) != std::string::npos, word);
  };
  check_words(Family::wavenet, kWavenetShare,
              {":Tanh",
               ":Sigmoid",
               ":ReLU",
               ":Hardtanh",
               ":LeakyReLU",
               "negative_slopes",
               ":SiLU",
               ":Hardswish",
               ":Softsign",
               ":LeakyHardtanh",
               ":LeakyHardTanh",
               ":Fasttanh",
               "gated:true",
               "gating_mode:gated",
               "gating_mode:blended",
               "gating_mode:[",
               "secondary_activation:[",
               "kernel_sizes",
               "groups_input:2",
               "groups_input_mixin:2",
               "layer1x1:{active:false",
               "head1x1:{active:true",
               "head_dilation:5",
               "head_size",
               "head:{channels",
               ":LSTM",
               ":ConvNet",
               ":Linear",
               "shift:false",
               "conv_pre_film:{active:true",
               "conv_post_film:{active:true",
               "input_mixin_pre_film:{active:true",
               "input_mixin_post_film:{active:true",
               "activation_pre_film:{active:true",
               "activation_post_film:{active:true",
               "layer1x1_post_film:{active:true",
               "head1x1_post_film:{active:true"});
  check_words(
      Family::rtneural, kRtneuralShare,
      {":dense", ":time-distributed-dense", ":conv1d", ":lstm", ":gru", ":prelu", ":batchnorm",
       "type:activation", ":tanh", ":relu", ":sigmoid", ":elu", ":softmax", "groups:2"});
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
