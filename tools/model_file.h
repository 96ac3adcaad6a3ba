// The model that the command line names.
#pragma once

#include <turnpike/audio_model.h>

#include <string>

struct ModelFile {
  std::string path;
  turnpike::AudioModelDesc desc;
};

// Throws std::runtime_error with a message that names the file.
turnpike::AudioModel load(const ModelFile& file);
