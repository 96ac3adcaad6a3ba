// The turnpike command: its arguments and its exit codes.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <stdexcept>

#include "commands.h"
#include "network_options.h"
#include "text.h"

namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr const char* kForAudio = "For amp models";
constexpr const char* kForNetworks = "For ONNX files";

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

// An option that may be repeated, and appends to `entries` each time.
template <typename Entry>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Entry>& entries,
                      Entry (*parse)(const std::string&), const char* summary) {
  const auto append = [name, &entries, parse](const std::vector<std::string>& words) {
    try {
      for (const std::string& word : words) entries.push_back(parse(word));
    } catch (const std::invalid_argument& problem) {
      throw CLI::ValidationError(name, problem.what());
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, append, summary)
      ->allow_extra_args(false)
      ->group(kForNetworks);
}

void add_network_options(CLI::App& command, turnpike::NetworkDesc& desc) {
  add_list(command, "--shape", desc.shapes, parse_shape,
           "The shape of an input, or the size of the axes of that name")
      ->option_text("NAME=1x576");
  add_list(command, "--constant", desc.constants, parse_constant,
           "Fixes an input, to one value or to a list of all")
      ->option_text("NAME=VALUE");
  add_list(command, "--carry", desc.carry, parse_carry,
           "Feeds an output to an input of the next call")
      ->option_text("OUTPUT=INPUT");
  const auto store = [&desc](const std::string& word) {
    desc.storage = word == "f16"    ? turnpike::WeightStorage::f16
                   : word == "bf16" ? turnpike::WeightStorage::bf16
                                    : turnpike::WeightStorage::f32;
  };
  command
      .add_option_function<std::string>("--storage", store, "How weights are kept (f32 by default)")
      ->option_text("f32|f16|bf16")
      ->check(CLI::IsMember({"f32", "f16", "bf16"}))
      ->group(kForNetworks);
}

CLI::App* add_command(CLI::App& app, const char* name, const char* summary, ModelFile& model) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->add_option("MODEL", model.path, "An ONNX, NAM, RTNeural, AIDA-X or GuitarML file")
      ->type_name("")
      ->required();
  command
      ->add_option("--size", model.audio.size,
                   "The size of a slimmable model, from 0, the cheapest, to 1 (the default)")
      ->type_name("SIZE")
      ->check(between(0, 1))
      ->group(kForAudio);
  command
      ->add_option("--assumed-rate", model.audio.assumed_rate,
                   "The model's rate if its file states none\n"
                   "(by default 44100 for GuitarML, and 48000 for the others)")
      ->type_name("HZ")
      ->check(between(1000, 1e6))
      ->group(kForAudio);
  add_network_options(*command, model.network);
  return command;
}

// The first that the command line has, or null.
const CLI::Option* given_in_group(const CLI::App& command, std::string_view group) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() > 0 && option->get_group() == group) return option;
  }
  return nullptr;
}

// It also refuses the options of the other kind of model.
bool is_network(const CLI::App& command, ModelFile& model) {
  const ModelKind kind = identify(model);
  if (kind == ModelKind::neither) {
    // It will not load. The reader that the user had in mind explains that best.
    return model.path.ends_with(".onnx") || given_in_group(command, kForNetworks) != nullptr;
  }
  const bool network = kind == ModelKind::network;
  if (const CLI::Option* misfit = given_in_group(command, network ? kForAudio : kForNetworks)) {
    throw CLI::ValidationError(misfit->get_name() + " does not apply to " + model.path +
                               ", which is " + (network ? "an ONNX file" : "no ONNX file"));
  }
  return network;
}

int execute(int argc, char** argv) {
  ModelFile model;
  std::string input;
  std::string output;
  std::vector<float> knobs;
  std::size_t block = 64;
  bool as_json = false;

  CLI::App app("Runs, describes and times neural-network model files.", "turnpike");
  app.set_version_flag("--version", std::string("turnpike ") + turnpike::version(),
                       "Print the version and exit");
  app.require_subcommand(0, 1);

  CLI::App* run_command = add_command(
      app, "run", "Play audio through an amp model, or run an ONNX file on tensors", model);
  run_command
      ->add_option("IN", input,
                   "An audio file, of any rate and number of channels.\n"
                   "For ONNX, a safetensors file with a tensor for each input")
      ->type_name("")
      ->required();
  run_command
      ->add_option("OUT", output,
                   "The result, with the rate and length of IN. Its extension picks the format:\n"
                   ".wav, .aiff, .caf (32-bit float), .flac (24-bit), .ogg, .opus or .mp3.\n"
                   "For ONNX, a safetensors file with the outputs")
      ->type_name("")
      ->required();
  run_command->add_option("--knobs", knobs, "A value from 0 to 1 for each of the model's knobs")
      ->option_text("A,B,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(between(0, 1))
      ->group(kForAudio);
  run_command->footer(
      "Examples:\n"
      "  turnpike run amp.json dry.wav wet.wav --knobs 0.8,0.5\n"
      "  turnpike run gru.onnx in.safetensors out.safetensors --carry h_out=h");
  run_command->callback([&] {
    if (is_network(*run_command, model)) return run_network(model, input, output);
    run_audio_model(model, input, output, knobs);
  });

  CLI::App* info_command = add_command(app, "info", "Print what a model is, and its steps", model);
  info_command->callback([&] {
    if (is_network(*info_command, model)) return describe_network(model, as_json);
    describe_audio_model(model, as_json);
  });

  CLI::App* bench_command =
      add_command(app, "bench", "Time a model and its steps, on Highway and the JIT", model);
  bench_command->add_option("--block", block, "The frames in each call (64 by default)")
      ->type_name("FRAMES")
      ->check(between(1, 65536))
      ->group(kForAudio);
  bench_command->callback([&] {
    if (is_network(*bench_command, model)) return bench_network(model, as_json);
    bench_audio_model(model, block, as_json);
  });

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
