// A mono amp plugin for LV2 hosts. It starts with the model.nam in its folder. When the user picks
// another file, the host's worker thread loads it while the old one plays on.
#include <lv2/atom/forge.h>
#include <lv2/atom/util.h>
#include <lv2/core/lv2_util.h>
#include <lv2/log/logger.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>
#include <turnpike/audio_model.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>

#include "../handover.h"

namespace tp = turnpike;

namespace {

using Features = const LV2_Feature* const*;

template <typename T>
T* feature(Features features, const char* uri) {
  return static_cast<T*>(lv2_features_data(features, uri));
}

// The text in a block from the host, which need not end in a null.
std::string text_in(const void* data, std::size_t size) {
  const auto* text = static_cast<const char*>(data);
  return {text, std::find(text, text + size, '\0')};
}

// All that the audio thread needs to play one model.
struct Voice {
  tp::AudioModel model;
  tp::AudioState state;
  std::string path;
  bool is_announced = false;
};

class Amp {
 public:
  // In the order of manifest.ttl.
  enum Port { kInput, kOutput, kControl, kNotify };
  std::array<void*, 4> ports = {};

  // A plain host has none of these features, and then plays only the bundle's model.
  Amp(double rate, const std::string& bundle, Features features)
      : rate_(rate),
        default_path_(bundle + "model.nam"),
        map_(feature<LV2_URID_Map>(features, LV2_URID__map)),
        worker_(feature<LV2_Worker_Schedule>(features, LV2_WORKER__schedule)) {
    auto* log = map_ != nullptr ? feature<LV2_Log_Log>(features, LV2_LOG__log) : nullptr;
    lv2_log_logger_init(&logger_, map_, log);
    if (map_ != nullptr) lv2_atom_forge_init(&forge_, map_);
    load(default_path_);
  }

  // The audio thread calls these two.
  void activate() noexcept {
    if (Voice* voice = voices_.latest()) voice->state.reset();
  }

  void run(std::size_t frames) noexcept {
    Voice* voice = voices_.latest();
    if (map_ != nullptr) {
      read_messages(voice);
      announce(voice);
    }
    const auto* input = static_cast<const float*>(ports[kInput]);
    auto* output = static_cast<float*>(ports[kOutput]);
    if (voice != nullptr) {
      // The one failure left is NaN or infinity, after which the output is already silence.
      voice->model.run({input, frames}, {output, frames}, voice->state);
    } else if (input != output) {
      std::copy_n(input, frames, output);
    }
  }

  // Other threads call the rest. Their lock is one that the audio thread never takes.
  bool choose(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (!load(path)) return false;
    chosen_path_ = path;
    return true;
  }

  LV2_State_Status save(LV2_State_Store_Function store, void* host, Features features) {
    const std::scoped_lock lock(mutex_);
    if (chosen_path_.empty()) return LV2_STATE_SUCCESS;
    const auto* paths = feature<LV2_State_Map_Path>(features, LV2_STATE__mapPath);
    if (paths == nullptr) return LV2_STATE_ERR_NO_FEATURE;
    const std::string path =
        take(paths->abstract_path(paths->handle, chosen_path_.c_str()), features);
    return store(host, model_, path.c_str(), path.size() + 1, forge_.Path,
                 LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
  }

  // It remembers even a file that does not load, so that saving the session again loses nothing.
  LV2_State_Status restore(LV2_State_Retrieve_Function retrieve, void* host, Features features) {
    const std::scoped_lock lock(mutex_);
    std::size_t size = 0;
    std::uint32_t type = 0;
    std::uint32_t flags = 0;
    if (const void* saved = retrieve(host, model_, &size, &type, &flags)) {
      const auto* paths = feature<LV2_State_Map_Path>(features, LV2_STATE__mapPath);
      if (type != forge_.Path) return LV2_STATE_ERR_BAD_TYPE;
      if (paths == nullptr) return LV2_STATE_ERR_NO_FEATURE;
      chosen_path_ =
          take(paths->absolute_path(paths->handle, text_in(saved, size).c_str()), features);
    } else {
      chosen_path_.clear();
    }
    return load(chosen_path_.empty() ? default_path_ : chosen_path_) ? LV2_STATE_SUCCESS
                                                                     : LV2_STATE_ERR_UNKNOWN;
  }

 private:
  bool load(const std::string& path) {
    const std::u8string utf8(path.begin(), path.end());
    const auto model = tp::AudioModel::load(utf8, {.sample_rate = rate_});
    auto state = model ? model->make_state() : model.error();
    if (state && model->info().input_channels == 1 && model->info().output_channels == 1) {
      voices_.offer({*model, std::move(*state), path});
      return true;
    }
    lv2_log_error(&logger_, "%s: %s\n", path.c_str(),
                  state ? "this plugin plays only models with one input and one output"
                        : state.error().message());
    return false;
  }

  // patch:Set names a file, which goes to the worker. patch:Get asks which one plays.
  void read_messages(Voice* voice) noexcept {
    const auto* messages = static_cast<const LV2_Atom_Sequence*>(ports[kControl]);
    if (messages == nullptr) return;
    LV2_ATOM_SEQUENCE_FOREACH(messages, event) {
      if (!lv2_atom_forge_is_object_type(&forge_, event->body.type)) continue;
      const auto* message = reinterpret_cast<const LV2_Atom_Object*>(&event->body);
      if (message->body.otype == get_ && voice != nullptr) voice->is_announced = false;
      if (message->body.otype != set_ || worker_ == nullptr) continue;
      const LV2_Atom_URID* property = nullptr;
      const LV2_Atom* path = nullptr;
      lv2_atom_object_get_typed(message, property_, &property, forge_.URID, value_, &path,
                                forge_.Path, 0);
      if (property != nullptr && property->body == model_ && path != nullptr)
        worker_->schedule_work(worker_->handle, path->size, LV2_ATOM_BODY_CONST(path));
    }
  }

  // Tells the host which file plays, for it to show.
  void announce(Voice* voice) noexcept {
    auto* messages = static_cast<LV2_Atom_Sequence*>(ports[kNotify]);
    if (messages == nullptr) return;
    const std::size_t room = messages->atom.size;
    lv2_atom_forge_set_buffer(&forge_, reinterpret_cast<std::uint8_t*>(messages), room);
    LV2_Atom_Forge_Frame sequence;
    lv2_atom_forge_sequence_head(&forge_, &sequence, 0);
    constexpr std::size_t kBytesBesidesPath = 96;
    if (voice != nullptr && !voice->is_announced &&
        voice->path.size() + kBytesBesidesPath <= room) {
      LV2_Atom_Forge_Frame message;
      lv2_atom_forge_frame_time(&forge_, 0);
      lv2_atom_forge_object(&forge_, &message, 0, set_);
      lv2_atom_forge_key(&forge_, property_);
      lv2_atom_forge_urid(&forge_, model_);
      lv2_atom_forge_key(&forge_, value_);
      lv2_atom_forge_path(&forge_, voice->path.c_str(),
                          static_cast<std::uint32_t>(voice->path.size()));
      lv2_atom_forge_pop(&forge_, &message);
      voice->is_announced = true;
    }
    lv2_atom_forge_pop(&forge_, &sequence);
  }

  // Copies a path that the host has allocated, and frees it.
  static std::string take(char* path, Features features) {
    std::string copy = path;
    if (const auto* host = feature<LV2_State_Free_Path>(features, LV2_STATE__freePath)) {
      host->free_path(host->handle, path);
    } else {
      std::free(path);
    }
    return copy;
  }

  [[nodiscard]] LV2_URID id_of(const char* uri) const {
    return map_ != nullptr ? map_->map(map_->handle, uri) : 0;
  }

  double rate_;
  std::string default_path_;
  LV2_URID_Map* map_;
  LV2_Worker_Schedule* worker_;
  LV2_Log_Logger logger_ = {};
  LV2_Atom_Forge forge_ = {};
  LV2_URID model_ = id_of("urn:turnpike:amp#model");
  LV2_URID get_ = id_of(LV2_PATCH__Get);
  LV2_URID set_ = id_of(LV2_PATCH__Set);
  LV2_URID property_ = id_of(LV2_PATCH__property);
  LV2_URID value_ = id_of(LV2_PATCH__value);

  Handover<Voice> voices_;
  std::mutex mutex_;
  std::string chosen_path_;
};

Amp& amp(LV2_Handle instance) { return *static_cast<Amp*>(instance); }

constexpr LV2_Worker_Interface kWorker = {
    .work =
        [](LV2_Handle instance, LV2_Worker_Respond_Function, void*, std::uint32_t size,
           const void* path) {
          return amp(instance).choose(text_in(path, size)) ? LV2_WORKER_SUCCESS
                                                           : LV2_WORKER_ERR_UNKNOWN;
        },
    .work_response = [](LV2_Handle, std::uint32_t, const void*) { return LV2_WORKER_SUCCESS; },
    .end_run = nullptr,
};

constexpr LV2_State_Interface kState = {
    .save = [](LV2_Handle instance, LV2_State_Store_Function store, void* host, std::uint32_t,
               Features features) { return amp(instance).save(store, host, features); },
    .restore = [](LV2_Handle instance, LV2_State_Retrieve_Function retrieve, void* host,
                  std::uint32_t,
                  Features features) { return amp(instance).restore(retrieve, host, features); },
};

constexpr LV2_Descriptor kDescriptor = {
    .URI = "urn:turnpike:amp",
    .instantiate = [](const LV2_Descriptor*, double rate, const char* bundle, Features features)
        -> LV2_Handle { return new (std::nothrow) Amp(rate, bundle, features); },
    .connect_port = [](LV2_Handle instance, std::uint32_t port,
                       void* buffer) { amp(instance).ports[port] = buffer; },
    .activate = [](LV2_Handle instance) { amp(instance).activate(); },
    .run = [](LV2_Handle instance, std::uint32_t frames) { amp(instance).run(frames); },
    .deactivate = nullptr,
    .cleanup = [](LV2_Handle instance) { delete &amp(instance); },
    .extension_data = [](const char* uri) -> const void* {
      if (uri == std::string_view(LV2_WORKER__interface)) return &kWorker;
      return uri == std::string_view(LV2_STATE__interface) ? &kState : nullptr;
    },
};

}  // namespace

LV2_SYMBOL_EXPORT const LV2_Descriptor* lv2_descriptor(std::uint32_t index) {
  return index == 0 ? &kDescriptor : nullptr;
}
