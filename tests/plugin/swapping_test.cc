// The example plugin, in a host that changes its model while it plays.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "models/model_check.h"
#include "plugin/host.h"

namespace test {
namespace {

constexpr double kRate = 48000;

// Model files, in a folder whose name is not ASCII.
class Files {
 public:
  Files() { std::filesystem::create_directory(folder_); }
  ~Files() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string put(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
    return (folder_ / name).string();
  }

 private:
  std::filesystem::path folder_ =
      std::filesystem::canonical(std::filesystem::temp_directory_path()) /
      ("turnpike \xC3\xA9 %s " + std::to_string(getpid()));
};

// Plays noise. From each announcement on, it must sound as that file does from its settled state.
class Listener {
 public:
  explicit Listener(Host& host) : host_(host) {}

  std::string listen() {
    const Floats input = random_.values(++blocks_ * 37 % 130);
    const Host::Block block = host_.play(input);
    if (!block.announced.empty() && block.announced != playing_) start(block.announced);
    if (!model_ || !state_) throw std::logic_error("the plugin has announced no model");
    same_bits(block.output, play(*model_, input, *state_));
    return block.announced;
  }

  void start(const std::string& path) {
    playing_ = path;
    model_ = made(tp::AudioModel::load(path, {.sample_rate = kRate}));
    state_ = made(model_->make_state());
  }

  // Plays on while the worker loads.
  void swap_to(const std::string& path) {
    host_.choose(path);
    while (listen() != path) REQUIRE(host_.take_log() == "");
  }

 private:
  Host& host_;
  Random random_{1};
  Index blocks_ = 0;
  std::string playing_;
  std::optional<tp::AudioModel> model_;
  std::optional<tp::AudioState> state_;
};

Json at_rate(Json file, double rate) {
  file["sample_rate"] = rate;
  return file;
}

TEST_CASE("models are swapped between blocks, and the audio thread neither allocates nor locks") {
  const Files files;
  const std::string paths[] = {files.put("a.nam", at_rate(small_wavenet(), kRate).print()),
                               files.put("b.nam", at_rate(small_lstm(), kRate).print()),
                               files.put("c.nam", at_rate(small_convnet(), kRate / 2).print())};
  Host host(kRate);
  Listener listener(host);
  CHECK(listener.listen().ends_with("/model.nam"));
  for (int swap = 0; swap < 30; ++swap) {
    listener.swap_to(paths[swap % 3]);
    CHECK(listener.listen() == "");
  }
  host.ask();
  CHECK(listener.listen() == paths[2]);
  host.reactivate();
  listener.start(paths[2]);
  CHECK(listener.listen() == "");
}

TEST_CASE("a file that cannot play is logged with the cause, and the old model plays on") {
  const Files files;
  const char* with_a_knob = R"({"in_shape": [null, null, 2], "layers": [
      {"type": "dense", "activation": "", "shape": [null, null, 1], "weights": [[[1], [1]], [0]]}]})";
  const std::pair<std::string, const char*> refusals[] = {
      {files.put("short.nam", small_lstm().print().substr(0, 100)), "cut short"},
      {files.put("rate.nam", at_rate(small_lstm(), 44100).print()), "44100"},
      {files.put("knobs.json", with_a_knob), "one input and one output"},
      {files.put("gone.nam", "") + "x", "No such file"}};
  Host host(kRate);
  Listener listener(host);
  for (const auto& [path, cause] : refusals) {
    host.choose(path);
    listener.listen();
    host.wait_for_worker();
    CHECK(listener.listen() == "");
    const std::string log = host.take_log();
    CHECK_MESSAGE((log.starts_with(path) && log.find(cause) != std::string::npos), log);
  }
}

TEST_CASE("without a model for the host's rate, the signal passes through") {
  Host host(44100);
  const Floats input = Random(1).values(64);
  same_bits(host.play(input).output, input);
  CHECK(host.take_log().find("48000") != std::string::npos);
}

TEST_CASE("a saved session brings its model back, and keeps one that is missing") {
  const Files files;
  const std::string path = files.put("a.nam", at_rate(small_lstm(), kRate).print());
  Host first(kRate);
  const std::string untouched = first.save();
  Listener(first).swap_to(path);
  const std::string session = first.save();

  Host second(kRate);
  Listener listener(second);
  second.restore(session);
  CHECK(listener.listen() == path);
  second.restore(untouched);
  CHECK(listener.listen().ends_with("/model.nam"));

  std::filesystem::remove(path);
  second.restore(session);
  CHECK(second.take_log().starts_with(path));
  CHECK(second.save() == session);
}

}  // namespace
}  // namespace test
