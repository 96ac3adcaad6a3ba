#include "models/small_models.h"

#include "models/drawing.h"

namespace test {
namespace {

using reference::Json;

// They are positive, so that any of them can be a variance.
Json weights(std::initializer_list<std::int64_t> shape) {
  return Drawing(*shape.begin()).numbers(shape, 0.1, 0.5);
}

Json nam(const char* architecture, const Json& config, int weight_count) {
  return Json::object({{"version", "0.7.0"},
                       {"architecture", architecture},
                       {"config", config},
                       {"weights", weights({weight_count})},
                       {"sample_rate", 48'000}});
}

Json shape(int channels) { return Json::list({Json(), Json(), channels}); }

Json layer(const char* type, int channels, std::initializer_list<Json> tensors) {
  return Json::object(
      {{"type", type}, {"shape", shape(channels)}, {"weights", Json::list(tensors)}});
}

Json old_array(int inputs) {
  return Json::object({{"input_size", inputs},
                       {"condition_size", 1},
                       {"channels", 2},
                       {"dilations", Json::list({3})},
                       {"kernel_size", 2},
                       {"activation", "Tanh"},
                       {"gated", false},
                       {"head_size", 1},
                       {"head_bias", true}});
}

}  // namespace

Json small_wavenet() {
  const Json activations =
      Json::list({Json::object({{"type", "LeakyHardtanh"},
                                {"min_val", -0.5},
                                {"max_val", 0.5},
                                {"min_slope", 0.1},
                                {"max_slope", 0.2}}),
                  Json::object({{"type", "PReLU"}, {"negative_slopes", weights({2})}})});
  const Json first = Json::object(
      {{"input_size", 1},
       {"condition_size", 1},
       {"channels", 2},
       {"bottleneck", 2},
       {"dilations", Json::list({1, 2})},
       {"kernel_sizes", Json::list({2, 1})},
       {"activation", activations},
       {"gating_mode", Json::list({"gated", "none"})},
       {"secondary_activation", Json::list({"Sigmoid", Json()})},
       {"groups_input", 1},
       {"groups_input_mixin", 1},
       {"layer1x1", Json::object({{"active", true}, {"groups", 1}})},
       {"head1x1", Json::object({{"active", true}, {"out_channels", 2}, {"groups", 1}})},
       {"head",
        Json::object(
            {{"out_channels", 2}, {"kernel_size", 2}, {"head_dilation", 2}, {"bias", true}})},
       {"conv_pre_film", Json::object({{"active", true}, {"shift", true}, {"groups", 1}})}});
  const Json head = Json::object(
      {{"in_channels", 1},
       {"channels", 2},
       {"out_channels", 1},
       {"kernel_sizes", Json::list({1})},
       {"activation", Json::object({{"type", "LeakyReLU"}, {"negative_slope", 0.2}})}});
  return nam("WaveNet",
             Json::object({{"in_channels", 1},
                           {"condition_dsp", small_linear()},
                           {"layers", Json::list({first, old_array(2)})},
                           {"head", head},
                           {"head_scale", 0.02}}),
             112);
}

Json small_slimmable_wavenet() {
  Json array = old_array(1);
  array["slimmable"] =
      Json::object({{"method", "slice_channels_uniform"},
                    {"kwargs", Json::object({{"allowed_channels", Json::list({1, 2})}})}});
  return nam("WaveNet", Json::object({{"layers", Json::list({array})}, {"head_scale", 0.02}}), 24);
}

Json small_lstm() {
  return nam("LSTM",
             Json::object({{"num_layers", 1},
                           {"input_size", 1},
                           {"hidden_size", 2},
                           {"in_channels", 1},
                           {"out_channels", 1}}),
             39);
}

Json small_convnet() {
  return nam("ConvNet",
             Json::object({{"channels", 2},
                           {"dilations", Json::list({2})},
                           {"batchnorm", true},
                           {"activation", "Tanh"},
                           {"groups", 1},
                           {"in_channels", 1},
                           {"out_channels", 1}}),
             16);
}

Json small_linear() {
  return nam("Linear",
             Json::object(
                 {{"receptive_field", 3}, {"bias", true}, {"in_channels", 1}, {"out_channels", 1}}),
             4);
}

Json small_container() {
  const Json models = Json::list({Json::object({{"max_value", 0.5}, {"model", small_linear()}}),
                                  Json::object({{"max_value", 1}, {"model", small_convnet()}})});
  return nam("SlimmableContainer", Json::object({{"submodels", models}}), 0);
}

Json small_rtneural() {
  Json layers = Json::list(
      {layer("conv1d", 2, {weights({3, 1, 2}), weights({2})}), layer("prelu", 2, {weights({1, 2})}),
       layer("batchnorm", 2, {weights({2}), weights({2})}),
       layer("lstm", 2, {weights({2, 8}), weights({2, 8}), weights({8})}),
       layer("gru", 2, {weights({2, 6}), weights({2, 6}), weights({2, 6})}),
       layer("activation", 2, {}), layer("dense", 1, {weights({2, 1}), weights({1})})});
  layers.items[0]["kernel_size"] = Json::list({3});
  layers.items[0]["dilation"] = Json::list({2});
  layers.items[0]["groups"] = 1;
  layers.items[2]["epsilon"] = 0.001;
  for (const int i : {0, 5, 6}) layers.items[i]["activation"] = "tanh";
  return Json::object({{"in_shape", shape(1)}, {"layers", layers}});
}

Json small_guitarml() {
  return Json::object({{"model_data", Json::object({{"model", "SimpleRNN"},
                                                    {"unit_type", "LSTM"},
                                                    {"input_size", 1},
                                                    {"hidden_size", 2},
                                                    {"num_layers", 1},
                                                    {"output_size", 1},
                                                    {"skip", 1},
                                                    {"bias_fl", true}})},
                       {"state_dict", Json::object({{"rec.weight_ih_l0", weights({8, 1})},
                                                    {"rec.weight_hh_l0", weights({8, 2})},
                                                    {"rec.bias_ih_l0", weights({8})},
                                                    {"rec.bias_hh_l0", weights({8})},
                                                    {"lin.weight", weights({1, 2})},
                                                    {"lin.bias", weights({1})}})}});
}

}  // namespace test
