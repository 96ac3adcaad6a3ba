// Where a model comes from, how its file is spelled, and what it tells about itself.
#include <cfenv>
#include <clocale>
#include <fstream>

#include "models/model_check.h"
#include "support/temporary_folder.h"

namespace test {
namespace {

namespace fs = std::filesystem;

Floats sound_of(tp::Result<tp::AudioModel> result) {
  const auto model = made(std::move(result));
  return play(model, signal_for(model, 100));
}

Floats sound_of(std::string_view text) { return sound_of(tp::AudioModel::load(bytes_of(text))); }

// A C host reads it up to the null.
std::string c_text(std::string_view text) {
  REQUIRE(text.data() != nullptr);
  REQUIRE(std::strlen(text.data()) == text.size());
  return std::string(text);
}

// Null if none is installed.
const char* locale_with_comma() {
  for (const char* name : {"de_DE.UTF-8", "fr_FR.UTF-8", "de_DE", "fr_FR", "German"}) {
    const bool has_comma =
        std::setlocale(LC_NUMERIC, name) != nullptr && *std::localeconv()->decimal_point == ',';
    std::setlocale(LC_NUMERIC, "C");
    if (has_comma) return name;
  }
  return nullptr;
}

// Loads between enter() and leave(), which change a locale. Numbers also come as text, and go out
// in metadata and in messages.
template <typename Enter, typename Leave>
void check_locale(const Enter& enter, const Leave& leave) {
  Json file = small_rtneural();
  file["samplerate"] = "22050.5";
  file["metadata"]["esr"] = 0.25;
  const std::string text = file.print();
  enter();
  const auto model = tp::AudioModel::load(bytes_of(text));
  const auto refusal = tp::AudioModel::load(bytes_of(text), {.sample_rate = 1000});
  leave();
  same_bits(sound_of(model), sound_of(text));
  CHECK(model->info().sample_rate == 22050.5);
  CHECK(c_text(model->info().metadata).find("0.25") != std::string::npos);
  refused(refusal, ErrorCode::unsupported, "22050.5");
}

TEST_SUITE_BEGIN("model_files");

TEST_CASE("a path with any characters and any extension gives what the bytes give") {
  const TemporaryFolder folder;
  for (const Json& file : {small_wavenet(), small_guitarml()}) {
    const std::string text = file.print();
    const Floats want = sound_of(text);
    for (const char8_t* name : {u8"amp.nam", u8"amp.onnx", u8"no extension",
                                u8"Gr\u00F6\u00DFe \u97F3 \U0001F3B8 %s #1.json"})
      same_bits(sound_of(tp::AudioModel::load(folder.write(name, text))), want);
#ifdef __linux__
    same_bits(sound_of(tp::AudioModel::load(folder.write("not UTF-8 \xFF\n\".nam", text))), want);
#endif
  }
}

TEST_CASE("a long file is read to its end") {
  const TemporaryFolder folder;
  const std::string text = small_linear().print();
  same_bits(sound_of(tp::AudioModel::load(folder.write("long", std::string(300'000, ' ') + text))),
            sound_of(text));
}

TEST_CASE("a path that is no file is unreadable, and an empty file is no model") {
  const TemporaryFolder folder;
  refused(tp::AudioModel::load(folder.path / u8"n\u00F6.nam"), ErrorCode::unreadable,
          "n\xC3\xB6.nam");
  refused(tp::AudioModel::load(folder.path), ErrorCode::unreadable,
          folder.path.filename().string());
  CHECK(tp::AudioModel::load(fs::path()).error().code() == ErrorCode::unreadable);
  refused(tp::AudioModel::load(folder.write("empty.nam", "")), ErrorCode::invalid_argument, "JSON");
}

TEST_CASE("no byte past the given ones is read, and the model keeps none of them") {
  const std::string text = small_wavenet().print();
  const auto model = [&] {
    const Guarded bytes(std::vector<char>(text.begin(), text.end()), Edge::back);
    return tp::AudioModel::load(std::as_bytes(std::span(bytes)));
  }();
  same_bits(sound_of(model), sound_of(text));
  CHECK(c_text(model->info().architecture) == "WaveNet");
}

TEST_CASE("the spelling of a file does not matter") {
  for (const Json& file :
       {small_wavenet(), small_container(), small_rtneural(), small_guitarml()}) {
    const Floats want = sound_of(file.print());
    same_bits(sound_of("\xEF\xBB\xBF" + file.print({.space = "\r\n\t"}) + "\r\n"), want);
    same_bits(sound_of(file.print({.space = "", .reversed_keys = true, .decimal_points = true})),
              want);
  }
  const Floats impulse = {1, 0, 0, 0, 0, 0};
  const auto model = made(tp::AudioModel::load(bytes_of(
      R"({"version": "0.5.0", "\u0061rchitecture": "Linear", "config": {"receptive_field": 6e0,
          "bias": false}, "weights": [1e-05, 0, -2E+1, 16777217, 1e-300, 36893488147419103232]})")));
  same(play(model, impulse), Floats{1e-5f, 0, -20, 16777216, 0, 0x1p65f});
}

TEST_CASE("the rounding mode during a load changes nothing") {
  for (const Json& file : {small_wavenet(), small_rtneural()}) {
    const std::string text = file.print();
    for (const int mode : {FE_DOWNWARD, FE_UPWARD}) {
      std::fesetround(mode);
      const auto model = tp::AudioModel::load(bytes_of(text));
      const int after = std::fegetround();
      std::fesetround(FE_TONEAREST);
      CHECK(after == mode);
      same_bits(sound_of(model), sound_of(text));
    }
  }
}

TEST_CASE("a C++ locale with a decimal comma changes nothing") {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  check_locale([] { std::locale::global(std::locale(std::locale::classic(), new Comma)); },
               [] { std::locale::global(std::locale::classic()); });
}

TEST_CASE("a C locale with a decimal comma changes nothing") {
  const char* name = locale_with_comma();
  if (name == nullptr) {
    MESSAGE("skipped: no locale with a decimal comma is installed");
    return;
  }
  check_locale([&] { std::setlocale(LC_NUMERIC, name); }, [] { std::setlocale(LC_NUMERIC, "C"); });
}

TEST_CASE("nor does one whose decimal point has several bytes") {
  const auto enter = [] { return std::setlocale(LC_NUMERIC, "ps_AF") != nullptr; };
  const auto leave = [] { std::setlocale(LC_NUMERIC, "C"); };
  const bool is_installed = enter();
  leave();
  if (!is_installed) {
    MESSAGE("skipped: the locale ps_AF is not installed");
    return;
  }
  check_locale(enter, leave);
}

TEST_CASE("info() names the format and the architecture, and has no metadata that the file lacks") {
  const auto check = [](const Json& file, const std::string& format,
                        const std::string& architecture) {
    const auto model = made(load(file));
    const tp::AudioModelInfo& info = model.info();
    CHECK(c_text(info.format) == format);
    CHECK(c_text(info.architecture) == architecture);
    CHECK(c_text(model.describe()).find(architecture) != std::string::npos);
    CHECK(c_text(info.metadata) + c_text(info.name) + c_text(info.author) == "");
    CHECK(!(info.loudness || info.input_level_dbu || info.output_level_dbu));
    same(info.sizes, Floats{0});
  };
  check(small_wavenet(), "NAM", "WaveNet");
  check(small_lstm(), "NAM", "LSTM");
  check(small_convnet(), "NAM", "ConvNet");
  check(small_linear(), "NAM", "Linear");
  check(small_guitarml(), "GuitarML", "LSTM");
  CHECK(c_text(made(load(small_rtneural())).info().format) == "RTNeural");
}

TEST_CASE("metadata is reported, and not applied") {
  Json file = small_linear();
  file["metadata"] = Json::object({{"name", R"(Gr\u00f6\u00dfe \ud83c\udfb8)"},
                                   {"modeled_by", "J\xC3\xB6rg"},
                                   {"loudness", -18.5},
                                   {"input_level_dbu", 12},
                                   {"output_level_dbu", {}},
                                   {"date", Json::object({{"year", 2024}})}});
  const auto model = made(load(file));
  const tp::AudioModelInfo& info = model.info();
  CHECK(c_text(info.name) ==
        "Gr\xC3\xB6\xC3\x9F"
        "e \xF0\x9F\x8E\xB8");
  CHECK(c_text(info.author) == "J\xC3\xB6rg");
  CHECK((info.loudness == -18.5 && info.input_level_dbu == 12 && !info.output_level_dbu));
  CHECK(c_text(info.metadata).starts_with('{'));
  CHECK(c_text(info.metadata).find(R"({"year":2024})") != std::string::npos);
  CHECK(c_text(info.metadata).find(R"("loudness":-18.5,)") != std::string::npos);
  same_bits(sound_of(model), sound_of(load(small_linear())));

  file = small_rtneural();
  file["metadata"] = Json::object({{"name", "Twin"}, {"author", "Leo"}});
  const auto aidax = made(load(file));
  CHECK(c_text(aidax.info().name) == "Twin");
  CHECK(c_text(aidax.info().author) == "Leo");
}

TEST_CASE("a container has its own metadata, and the architecture of the size that plays") {
  Json file = small_container();
  file["metadata"]["name"] = "outer";
  for (Json& entry : file["config"]["submodels"].items)
    entry["model"]["metadata"]["name"] = "inner";
  for (const double size : {0.0, 0.499, 0.5, 1.0}) {
    const auto model = made(load(file, {.size = size}));
    CHECK(c_text(model.info().architecture) == (size < 0.5 ? "Linear" : "ConvNet"));
    CHECK(c_text(model.info().name) == "outer");
    same(model.info().sizes, Floats{0, 0.5});
  }
  same_bits(sound_of(load(small_wavenet(), {.size = 0})), sound_of(load(small_wavenet())));
}

TEST_CASE("a model's rate is the file's, or else the assumed one, or else its format's") {
  const auto check = [](const Json& file, const tp::AudioModelDesc& desc, double rate,
                        bool is_stated) {
    const auto model = made(load(file, desc));
    CHECK(model.info().sample_rate == rate);
    CHECK(model.info().has_stated_rate == is_stated);
  };
  Json nam = small_linear();
  nam["sample_rate"] = 22'050.5;
  check(nam, {.assumed_rate = 96'000}, 22'050.5, true);
  check(nam, {.sample_rate = 44'101}, 44'101, true);
  nam.erase("sample_rate");
  check(nam, {}, 48'000, false);
  check(nam, {.assumed_rate = 32'000}, 32'000, false);
  check(nam, {.sample_rate = 64'000, .assumed_rate = 32'000}, 64'000, false);
  check(small_guitarml(), {}, 44'100, false);
  check(small_guitarml(), {.sample_rate = 48'000, .assumed_rate = 48'000}, 48'000, false);
  check(small_rtneural(), {}, 48'000, false);
  for (const Json& rate : {Json(44'100), Json("44100")}) {
    Json top = small_rtneural();
    Json inside = top;
    top["samplerate"] = rate;
    inside["metadata"]["samplerate"] = rate;
    check(top, {}, 44'100, true);
    check(inside, {.sample_rate = 44'100}, 44'100, true);
  }
  // One of a container's models can be the only part that knows.
  Json container = small_container();
  container.erase("sample_rate");
  for (Json& entry : container["config"]["submodels"].items) entry["model"]["sample_rate"] = 96'000;
  check(container, {}, 96'000, true);
}

TEST_CASE("other rates and sizes are refused") {
  const ErrorCode invalid = ErrorCode::invalid_argument;
  for (const double rate : {44'100.0, 24'000.0, 72'000.0, 96'001.0})
    refused(load(small_wavenet(), {.sample_rate = rate}), ErrorCode::unsupported, "48000");
  refused(load(small_lstm(), {.sample_rate = 96'000}), ErrorCode::unsupported, "48000");
  refused(load(small_guitarml(), {.sample_rate = 48'000}), ErrorCode::unsupported, "44100");
  for (const float bad : {-1.0f, kNan, kInf}) {
    refused(load(small_wavenet(), {.size = bad}), invalid, "size");
    refused(load(small_wavenet(), {.sample_rate = bad}), invalid, "sample_rate");
    refused(load(small_wavenet(), {.assumed_rate = bad}), invalid, "assumed_rate");
  }
  refused(load(small_container(), {.size = 1.01}), invalid, "size");
  for (const double vast : {48e12, 48e20, 48e300})
    refused(load(small_wavenet(), {.sample_rate = vast}), ErrorCode::limit_exceeded, "sample_rate");
}

TEST_SUITE_END();

}  // namespace
}  // namespace test
