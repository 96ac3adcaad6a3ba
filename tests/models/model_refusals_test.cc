// Small files with one thing wrong. Each refusal has the right code, and names the JSON path.
#include <functional>

#include "models/model_check.h"

namespace test {
namespace {

using Kind = Json::Kind;
using Names = std::initializer_list<const char*>;
constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
constexpr ErrorCode kUnsupported = ErrorCode::unsupported;
constexpr ErrorCode kLimit = ErrorCode::limit_exceeded;

std::vector<Json> small_models() {
  return {small_wavenet(), small_slimmable_wavenet(), small_lstm(),     small_convnet(),
          small_linear(),  small_container(),         small_rtneural(), small_guitarml()};
}

// A value in a file, and how to get there.
struct Place {
  std::string path;
  std::string key;  // of the innermost member that it is, or is in
  std::vector<std::size_t> indices;

  [[nodiscard]] Json& in(Json& file, std::size_t levels_up = 0) const {
    Json* value = &file;
    for (std::size_t i = 0; i + levels_up < indices.size(); ++i) value = &value->items[indices[i]];
    return *value;
  }
  [[nodiscard]] bool is_member() const { return !path.ends_with(']') || path.ends_with("\"]"); }
};

// Of a list of numbers, or of weights, the last item stands for all.
void collect(const Json& value, const Place& here, std::vector<Place>& all) {
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    Place next = here;
    next.indices.push_back(i);
    if (value.kind == Kind::list) {
      const bool is_row =
          value.items[i].kind == Kind::list && (here.key != "weights" || here.path.ends_with(']'));
      if (i + 1 < value.items.size() && (is_row || value.items.back().kind == Kind::number))
        continue;
      next.path.append("[").append(std::to_string(i)).append("]");
    } else {
      next.key = value.keys[i];
      const bool has_dot = next.key.find('.') != std::string::npos;
      next.path.append(has_dot             ? "[\""
                       : here.path.empty() ? ""
                                           : ".")
          .append(next.key)
          .append(has_dot ? "\"]" : "");
    }
    all.push_back(next);
    collect(value.items[i], next, all);
  }
}

std::vector<Place> places(const Json& file) {
  std::vector<Place> all;
  collect(file, {}, all);
  return all;
}

Json& at(Json& file, const std::string& path) {
  const std::vector<Place> all = places(file);
  const auto found = std::ranges::find(all, path, &Place::path);
  REQUIRE_MESSAGE(found != all.end(), path);
  return found->in(file);
}

Json with(Json file, const std::string& path, const Json& value) {
  at(file, path) = value;
  return file;
}

Json with_member(Json file, const std::string& path, const char* key, const Json& value) {
  at(file, path)[key] = value;
  return file;
}

// Calls body(copy, place) for each value of each small model.
void on_each_place(const std::function<void(Json&, const Place&)>& body) {
  for (const Json& file : small_models()) {
    for (const Place& place : places(file)) {
      INFO(file.get("architecture").text, " ", place.path);
      Json copy = file;
      body(copy, place);
    }
  }
}

// No code is generated, which is quicker.
tp::Status status_of(const Json& file, double size = 1) {
  return load(file, {.size = size}, {tp::Backend::highway}).error();
}

tp::Status status_of(std::string_view text) { return tp::AudioModel::load(bytes_of(text)).error(); }

void refused_value(const Json& file, const std::string& path, const Json& value, ErrorCode code) {
  INFO("with ", value.print());
  refused(status_of(with(file, path, value)), code, path + ": got ");
}

bool is_among(const std::string& key, Names names) { return std::ranges::count(names, key) != 0; }

TEST_SUITE_BEGIN("model_refusals");

TEST_CASE("the files that these tests spoil are right") {
  for (const Json& file : small_models()) {
    const auto model = made(load(file));
    const Floats signal = signal_for(model, 50);
    sounds_like(play(model, signal), reference::play(file, signal));
  }
}

TEST_CASE("every truncation") {
  for (const Json& file : {small_slimmable_wavenet(), small_guitarml()}) {
    const std::string text = file.print();
    for (auto end = text.begin(); end != text.end(); ++end) {
      const Guarded bytes(std::vector<char>(text.begin(), end), Edge::back);
      refused(tp::AudioModel::load(std::as_bytes(std::span(bytes))), kInvalid, "JSON");
    }
  }
  const std::string text = small_wavenet().print();
  refused(status_of(text.substr(0, text.find("min_val") + 10)), kInvalid,
          "config.layers[0].activation[0].min_val");
}

TEST_CASE("what is not JSON, or not a model") {
  const std::string text = small_linear().print();
  for (const std::string& bad :
       {text + "}", text + text, "// a comment\n" + text, std::string("RIFF\xFF\xFE"),
        std::string(R"({"weights": [NaN]})"), std::string(R"({"weights": [1e999]})"),
        std::string(R"({"weights": [1,]})"), std::string("{\"name\": \"\xC3\"}")})
    refused(status_of(bad), kInvalid, "JSON");
  for (const std::string_view bad : {"[]", "1", "null", "\"architecture\""})
    refused(status_of(bad), kInvalid, "expected an object");
  for (const char* word : {"architecture", "in_shape", "model_data"})
    refused(status_of(Json::object({{"name", "amp"}})), kUnsupported, word);
}

TEST_CASE("each required key missing, or null") {
  int count = 0;
  on_each_place([&](Json& file, const Place& place) {
    const bool is_required =
        is_among(place.key,
                 {"version",     "architecture", "config",         "weights",   "layers",
                  "head_scale",  "input_size",   "condition_size", "channels",  "dilations",
                  "kernel_size", "type",         "head_size",      "head_bias", "bias",
                  "method",      "num_layers",   "hidden_size",    "batchnorm", "receptive_field",
                  "submodels",   "max_value",    "model",          "in_shape",  "shape",
                  "dilation",    "epsilon",      "model_data",     "unit_type", "output_size",
                  "skip",        "bias_fl"}) ||
        place.path.starts_with("state_dict") || place.path == "config.head.kernel_sizes" ||
        (place.key == "activation" && place.path.starts_with("config")) ||
        (place.key == "out_channels" && place.path.find("head") != std::string::npos);
    const bool is_empty = place.path == "layers[5].weights";
    if (!place.is_member() || !is_required || is_empty) return;
    ++count;
    place.in(file) = Json();
    refused(status_of(file), kInvalid, place.path + ": is missing");
    place.in(file, 1).erase(place.key);
    refused(status_of(file), kInvalid, place.path + ": is missing");
  });
  CHECK(count > 120);
}

TEST_CASE("each value of another type") {
  on_each_place([](Json& file, const Place& place) {
    const Kind kind = place.in(file).kind;
    if (kind == Kind::null) return;
    // Some lists can also be one name, and some names a list or an object.
    const bool takes_names =
        is_among(place.key, {"activation", "secondary_activation", "gating_mode"});
    for (const Json& value : {Json(true), Json(7), Json("7"), Json::list({true}), Json::object()}) {
      if (value.kind == kind ||
          (takes_names && value.kind != Kind::flag && value.kind != Kind::number))
        continue;
      INFO("with ", value.print());
      place.in(file) = value;
      refused(status_of(file), kInvalid, place.path + ": got ");
    }
  });
}

TEST_CASE("each size that is negative, fractional or absurd") {
  int count = 0;
  on_each_place([&](Json& file, const Place& place) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the place is overwritten below.
    const Json old = place.in(file);
    if (old.kind != Kind::number || old.number != std::floor(old.number) ||
        is_among(place.key, {"sample_rate", "max_value"}))
      return;
    ++count;
    for (const double value : {-1.0, 1.5, 0x1p31, 0x1p32 + old.number, 0x1p64, 1e300}) {
      CAPTURE(value);
      place.in(file) = value;
      const tp::Status status = status_of(file);
      // A size that has to equal another one is wrong, whatever the limits.
      refused(status, value > 2 && status.code() == kLimit ? kLimit : kInvalid,
              place.path + ": got ");
    }
    place.in(file) = 0;
    if (!is_among(place.key, {"skip", "num_layers"}))
      refused(status_of(file), kInvalid, place.path + ": got 0");
  });
  CHECK(count > 70);
}

TEST_CASE("an unknown key in any part of a configuration, unless it is switched off") {
  on_each_place([](Json& file, const Place& place) {
    Json& object = place.in(file);
    if (object.kind != Kind::object) return;
    const bool is_envelope = !object.get("architecture").is_null();
    for (const Json& value :
         {Json(true), Json(0), Json::list(), Json::object({{"active", true}}), Json::object()}) {
      object["echo"] = value;
      if (!is_envelope) refused(status_of(file), kUnsupported, place.path + ".echo");
    }
    if (!is_envelope) object["echo"] = Json();
    object["chorus"] = false;
    object["reverb"] = Json::object({{"depth", 3}, {"active", false}});
    ok(status_of(file));
  });
}

TEST_CASE("one item too few or too many, in each list of weights or of a layer's options") {
  on_each_place([](Json& file, const Place& place) {
    Json& list = place.in(file);
    const bool is_counted =
        place.path.starts_with("state_dict") ||
        is_among(place.key, {"weights", "gating_mode", "activation", "secondary_activation"}) ||
        place.path == "config.layers[0].kernel_sizes";
    if (list.kind != Kind::list || !is_counted) return;
    list.add(list.items.empty() ? Json(0.5) : list.items.back());
    refused(status_of(file), kInvalid,
            place.path + ": got a list of " + std::to_string(list.items.size()));
    // A dense layer can do without its bias, and a PReLU with one slope.
    if (list.items.size() == 1 ||
        is_among(place.path, {"layers[6].weights", "layers[1].weights[0][0]"}))
      return;
    list.items.resize(list.items.size() - 2);
    refused(status_of(file), kInvalid,
            place.path + ": got a list of " + std::to_string(list.items.size()));
  });
}

TEST_CASE("miscounted weights in seeded files, at any size") {
  for (const Family family :
       {Family::wavenet, Family::slimmable_wavenet, Family::lstm, Family::convnet}) {
    for (int seed = 0; seed < (model_seeds() + 3) / 4; ++seed) {
      CAPTURE(seed);
      Json file = random_model_json(family, seed);
      const std::size_t count = file.get("weights").items.size();
      file["weights"].add(1);
      refused(status_of(file, 0), kInvalid, "expected " + std::to_string(count));
      file["weights"].items.resize(count - 1);
      refused(status_of(file, 0), kInvalid, "weights: got a list of " + std::to_string(count - 1));
    }
  }
}

TEST_CASE("an unknown name is quoted") {
  on_each_place([](Json& file, const Place& place) {
    if (place.in(file).kind != Kind::text) return;
    place.in(file) = "Softsigmoid";
    refused(status_of(file), kUnsupported, place.path + ": got \"Softsigmoid\", expected ");
  });
  refused_value(small_rtneural(), "layers[0].type", "conv2d", kUnsupported);
  refused_value(small_convnet(), "config.activation", "tanh", kUnsupported);
  // A message is printed or logged, so a file must not be able to put anything in it.
  const std::string name = R"(\u001b[2J\n\u00e4)" + std::string(1000, 'x');
  const std::string message =
      status_of(with(small_linear(), "architecture", name.c_str())).message();
  CHECK(message.find("expected one of WaveNet") != std::string::npos);
  CHECK(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }));
}

TEST_CASE("versions") {
  for (const char* version : {"0.5.0", "0.5.12", "0.6.0", "0.7.99"})
    ok(status_of(with(small_wavenet(), "version", version)));
  for (const char* version :
       {"0.4.9", "0.8.0", "0.50.0", "1.5.0", "0.7", "0.7.", "0.7.0-rc1", "0.7.0.1", ""})
    refused_value(small_linear(), "version", version, kUnsupported);
}

TEST_CASE("a WaveNet whose parts do not fit") {
  const Json file = small_wavenet();
  const std::string first = "config.layers[0]";
  for (const char* path :
       {"config.layers[0].input_size", "config.layers[1].input_size",
        "config.layers[0].condition_size", "config.layers[0].head.out_channels",
        "config.head.in_channels", "config.layers[0].groups_input",
        "config.layers[0].groups_input_mixin", "config.layers[0].layer1x1.groups",
        "config.layers[0].head1x1.groups", "config.layers[0].conv_pre_film.groups"})
    refused_value(file, path, 3, kInvalid);
  for (const char* path :
       {"config.layers", "config.layers[1].dilations", "config.head.kernel_sizes"})
    refused_value(file, path, Json::list(), kInvalid);
  refused_value(file, first + ".activation[1].negative_slopes", Json::list({1, 2, 3}), kInvalid);
  refused(status_of(with_member(file, first, "kernel_size", 2)), kInvalid, first + ".kernel_size");
  refused(status_of(with(file, first + ".kernel_sizes", {})), kInvalid, first + ".kernel_size");
  refused(status_of(with(file, first + ".head", {})), kInvalid, first + ".head_size");

  const Json bare = with(file, first + ".layer1x1.active", false);
  refused_value(bare, first + ".bottleneck", 1, kInvalid);
  refused(status_of(with_member(bare, first, "layer1x1_post_film", Json::object())), kInvalid,
          first + ".layer1x1_post_film");
  refused(status_of(with_member(file, "config.layers[1]", "head1x1_post_film", Json::object())),
          kInvalid, "config.layers[1].head1x1_post_film");

  refused_value(file, "config.condition_dsp.sample_rate", 44'100, kInvalid);
  refused(status_of(with(file, "config.condition_dsp.config.in_channels", 2)), kInvalid,
          "config.condition_dsp");
  refused(status_of(with(file, "config.condition_dsp.config.out_channels", 2)), kInvalid,
          first + ".condition_size");
}

TEST_CASE("sizes that cannot be") {
  const Json slim = small_slimmable_wavenet();
  const std::string allowed = "config.layers[0].slimmable.kwargs.allowed_channels";
  for (const Json& list :
       {Json::list(), Json::list({1}), Json::list({1, 1}), Json::list({2, 2}), Json::list({1, 3})})
    refused(status_of(with(slim, allowed, list)), kInvalid, allowed);
  Json grouped = with_member(slim, "config.layers[0]", "groups_input", 2);
  grouped["weights"].items.resize(20);
  ok(status_of(grouped));
  refused(status_of(grouped, 0), kInvalid, "config.layers[0].groups_input");

  // A few bytes can promise many sizes, so the weights are counted before those are listed.
  Json promising = with(slim, "config.layers[0].slimmable.kwargs", Json::object({}));
  at(promising, "config.layers[0].channels") = 65'536;
  std::vector<Json>& arrays = promising["config"]["layers"].items;
  arrays.resize(2000, Json(arrays[0]));
  refused(status_of(promising), kInvalid, "they run out at config.layers[0]");

  const Json container = small_container();
  refused_value(container, "config.submodels", Json::list(), kInvalid);
  refused_value(container, "config.submodels[1].max_value", 0.9, kInvalid);
  refused_value(container, "config.submodels[1].model.sample_rate", 44'100, kInvalid);
  refused(status_of(with(container, "config.submodels[0].max_value", 1)), kInvalid,
          "config.submodels[1].max_value");
  for (const char* key : {"in_channels", "out_channels"}) {
    refused(status_of(with_member(container, "config.submodels[0].model.config", key, 2)), kInvalid,
            "config.submodels[0].model");
  }
}

TEST_CASE("other values that cannot be played") {
  refused_value(small_lstm(), "config.input_size", 2, kInvalid);
  refused_value(small_convnet(), "config.groups", 2, kInvalid);
  refused_value(small_linear(), "sample_rate", 0, kInvalid);
  refused_value(small_linear(), "weights[3]", 1e39, kInvalid);
  refused_value(small_rtneural(), "layers[1].shape[2]", 3, kInvalid);
  refused_value(small_rtneural(), "layers[0].groups", 2, kInvalid);
  refused(status_of(with(small_rtneural(), "layers[3].shape[2]", 3)), kInvalid,
          "layers[3].weights");
  refused(status_of(with(small_guitarml(), "model_data.unit_type", "GRU")), kInvalid,
          "state_dict[\"rec.");
  refused(status_of(with(small_guitarml(), "model_data.num_layers", 2)), kInvalid,
          "rec.weight_ih_l1");
  refused(status_of(with(small_guitarml(), "model_data.bias_fl", false)), kUnsupported, "lin.bias");
  refused_value(small_guitarml(), "model_data.skip", 2, kInvalid);
  Json aidax = small_rtneural();
  aidax["in_skip"] = 1;
  aidax["samplerate"] = 1;
  refused_value(aidax, "in_skip", 2, kInvalid);
  for (const Json& rate : {Json("fast"), Json("-1"), Json(0)})
    refused_value(aidax, "samplerate", rate, kInvalid);

  // A negative variance has no root, so no block would ever play.
  Json convnet = small_convnet();
  convnet["weights"].items[6] = -1;
  refused(status_of(convnet), kInvalid, "weights");
}

TEST_CASE("other kinds of file, and the NaN that Python writes, are named") {
  for (const auto& [text, words] :
       {std::pair{"", "empty"},
        {"RIFF....WAVE", "a WAV file"},
        {"version https://git-lfs.github.com/spec/v1", "Git LFS"},
        {"\n<!DOCTYPE html>", "HTML"},
        {"\xff\xfe{", "UTF-16"},
        {"\x08\x09", "loads as a Network"},
        {R"({"weights": [1, NaN]})", "weights[1]: got NaN or Infinity"},
        {R"({"weights": [-Infinity]})", "weights[0]: got NaN or Infinity"},
        {R"({"name": "TWIN)", "cut short"}})
    refused(status_of(std::string(text)), kInvalid, words);
  refused(load(small_guitarml(), {.sample_rate = 48000}), kUnsupported, "set assumed_rate");
}

TEST_CASE("deep nesting, of JSON and of models") {
  refused(status_of(std::string(1'000'000, '[')), kLimit, "nested");
  const std::string text = small_linear().print();
  refused(status_of("{\"notes\": " + std::string(100'000, '[') + std::string(100'000, ']') + "," +
                    text.substr(1)),
          kLimit, "nested");
  Json file = small_linear();
  for (int depth = 1; depth <= 100; ++depth) {
    file = with_member(small_slimmable_wavenet(), "config", "condition_dsp", file);
    if (depth == 5) ok(status_of(file));
  }
  refused(status_of(file), kLimit, "nested");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
