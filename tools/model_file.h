// The model that the command line names. Functions throw std::runtime_error with a message that
// names the file.
#pragma once

#include <turnpike/audio_model.h>
#include <turnpike/network.h>

#include <optional>
#include <string>
#include <vector>

struct ModelFile {
  std::string path;
  turnpike::AudioModelDesc audio;
  turnpike::NetworkDesc network;
  std::optional<std::vector<std::byte>> piped;  // the contents, if they can be read only once

  template <typename Model, typename Desc>
  [[nodiscard]] turnpike::Result<Model> try_load(const Desc& desc,
                                                 const turnpike::Options& options = {}) const {
    return piped ? Model::load(*piped, desc, options) : Model::load(path, desc, options);
  }
  [[noreturn]] void refuse(const turnpike::Status& cause, const std::string& advice = "") const;
};

enum class ModelKind { audio, network, neither };

// From the contents. It fills `piped`, so it comes before the others.
ModelKind identify(ModelFile& file);

turnpike::AudioModel load_audio_model(const ModelFile& file);
turnpike::NetworkInfo inspect_network(const ModelFile& file);
// If options are missing, the message ends with those to add.
turnpike::Network load_network(const ModelFile& file, const turnpike::NetworkDesc& desc);
