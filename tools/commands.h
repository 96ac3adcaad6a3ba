// The subcommands. Each throws std::runtime_error with a message for the user.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model_file.h"

void run_audio_model(const ModelFile& file, const std::string& input_path,
                     const std::string& output_path, const std::vector<float>& knobs);
void describe_audio_model(const ModelFile& file, bool as_json);
void bench_audio_model(const ModelFile& file, std::size_t block, bool as_json);

void run_network(const ModelFile& file, const std::string& input_path,
                 const std::string& output_path);
void describe_network(const ModelFile& file, bool as_json);
void bench_network(const ModelFile& file, bool as_json);
