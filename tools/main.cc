// The turnpike command: its arguments and its exit codes.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <stdexcept>

#include "commands.h"
#include "text.h"

namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

// CLI::Range lets NaN through.
CLI::Validator between(double least, double most) {
  const auto check = [=](const std::string& text) -> std::string {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (!text.empty() && *end == '\0' && value >= least && value <= most) return "";
    return "got \"" + text + "\", expected a number from " + number(least) + " to " + number(most);
  };
  return {check, ""};
}

CLI::App* add_command(CLI::App& app, const char* name, const char* summary, ModelFile& model) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("MODEL", model.path, "A NAM, RTNeural, AIDA-X or GuitarML file")
      ->type_name("")
      ->required();
  command
      ->add_option("--size", model.desc.size,
                   "The size of a slimmable model, from 0, the cheapest, to 1 (the default)")
      ->type_name("SIZE")
      ->check(between(0, 1));
  command
      ->add_option("--assumed-rate", model.desc.assumed_rate,
                   "The model's rate if its file states none\n"
                   "(by default 44100 for GuitarML, and 48000 for the others)")
      ->type_name("HZ")
      ->check(between(1000, 1e6));
  return command;
}

int execute(int argc, char** argv) {
  ModelFile model;
  std::string input;
  std::string output;
  std::vector<float> knobs;
  std::size_t block = 64;
  bool as_json = false;

  CLI::App app("Plays, describes and times neural-network model files.", "turnpike");
  app.set_version_flag("--version", std::string("turnpike ") + turnpike::version(),
                       "Print the version and exit");
  app.require_subcommand(0, 1);

  CLI::App* run_command = add_command(app, "run", "Play an audio file through a model", model);
  run_command->add_option("IN", input, "An audio file, of any rate and number of channels")
      ->type_name("")
      ->required();
  run_command
      ->add_option("OUT", output,
                   "The result, with the rate and length of IN. Its extension picks the format:\n"
                   ".wav, .aiff, .caf (32-bit float), .flac (24-bit), .ogg, .opus or .mp3")
      ->type_name("")
      ->required();
  run_command->add_option("--knobs", knobs, "A value from 0 to 1 for each of the model's knobs")
      ->option_text("A,B,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(between(0, 1));
  run_command->footer("Example: turnpike run amp.json dry.wav wet.wav --knobs 0.8,0.5");
  run_command->callback([&] { run(model, input, output, knobs); });

  CLI::App* info_command = add_command(app, "info", "Print what a model is, and its steps", model);
  info_command->callback([&] { info(model, as_json); });

  CLI::App* bench_command =
      add_command(app, "bench", "Time a model and its steps, on Highway and the JIT", model);
  bench_command->add_option("--block", block, "The frames in each call (64 by default)")
      ->type_name("FRAMES")
      ->check(between(1, 65536));
  bench_command->callback([&] { bench(model, block, as_json); });

  for (CLI::App* command : {info_command, bench_command})
    command->add_flag("--json", as_json, "Print one JSON object");
  app.footer("turnpike SUBCOMMAND --help tells more.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& problem) {
    complain(std::string(problem.what()) + "; see --help");
    return kBadUsage;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::fputs(app.help().c_str(), stderr);
  return kBadUsage;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int code = execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write to standard output");
    return code;
  } catch (const std::exception& problem) {
    complain(problem.what());
    return kFailure;
  }
}
