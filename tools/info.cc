// turnpike info: what an audio model is, and its steps.
#include <nlohmann/json.hpp>

#include <cstdio>

#include "commands.h"
#include "text.h"

namespace tp = turnpike;

namespace {

Json metadata(const tp::AudioModelInfo& info) {
  return info.metadata.empty() ? Json::object() : Json::parse(info.metadata);
}

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json as_object(const tp::AudioModel& model) {
  const tp::AudioModelInfo& info = model.info();
  return {
      {"format", info.format},
      {"architecture", info.architecture},
      {"sample_rate", info.sample_rate},
      {"has_stated_rate", info.has_stated_rate},
      {"input_channels", info.input_channels},
      {"output_channels", info.output_channels},
      {"look_back", info.look_back},
      {"is_recurrent", info.is_recurrent},
      {"weights", info.weights},
      {"sizes", info.sizes},
      {"name", info.name},
      {"author", info.author},
      {"loudness", or_null(info.loudness)},
      {"input_level_dbu", or_null(info.input_level_dbu)},
      {"output_level_dbu", or_null(info.output_level_dbu)},
      {"metadata", metadata(info)},
      {"backend", tp::name(model.backend())},
      {"isa", tp::name(model.isa())},
      {"steps", info.steps},
  };
}

void print_text(const tp::AudioModel& model) {
  const tp::AudioModelInfo& info = model.info();
  std::string sizes;
  for (const double size : info.sizes)
    sizes += (sizes.empty() ? "from " : ", from ") + number(size);

  print_row("Name", info.name);
  print_row("Author", info.author);
  print_row("Format", info.format);
  print_row("Architecture", info.architecture);
  print_row("Sample rate", number(info.sample_rate) +
                               (info.has_stated_rate ? " Hz" : " Hz (the file states none)"));
  print_row("Inputs", std::to_string(info.input_channels) +
                          (info.input_channels > 1 ? " (the audio, then any knobs)" : ""));
  print_row("Outputs", std::to_string(info.output_channels));
  print_row("Look-back", counted(static_cast<std::size_t>(info.look_back), "frame") +
                             (info.is_recurrent ? ", and a recurrent state" : ""));
  print_row("Weights", std::to_string(info.weights));
  if (info.sizes.size() > 1) print_row("Sizes", sizes);
  print_row("Backend", std::string(tp::name(model.backend())) + ", " + tp::name(model.isa()));

  const Json members = metadata(info);
  if (!members.empty()) std::puts("\nMetadata");
  for (const auto& [key, value] : members.items()) {
    if (!value.is_null())
      print_row("  " + key, value.is_string() ? value.get<std::string>() : value.dump());
  }

  std::puts("\nSteps");
  for (std::size_t i = 0; i < info.steps.size(); ++i)
    std::printf("%4zu  %s\n", i + 1, printable(info.steps[i]).c_str());
}

}  // namespace

void describe_audio_model(const ModelFile& file, bool as_json) {
  const tp::AudioModel model = load_audio_model(file);
  if (as_json) {
    print_json(as_object(model));
  } else {
    print_text(model);
  }
}
