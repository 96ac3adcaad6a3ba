#include "model_file.h"

#include <stdexcept>

#include "text.h"

turnpike::AudioModel load(const ModelFile& file) {
  const auto model = turnpike::AudioModel::load(file.path, file.desc);
  if (!model) {
    const bool has_path = model.error().code() == turnpike::ErrorCode::unreadable;
    throw std::runtime_error((has_path ? "" : file.path + ": ") + model.error().message());
  }
  const turnpike::AudioModelInfo& info = model->info();
  const double assumed = file.desc.assumed_rate;
  if (info.states_rate && assumed != 0 && assumed != info.sample_rate)
    complain("--assumed-rate is ignored: the model states " + number(info.sample_rate) + " Hz");
  return *model;
}
