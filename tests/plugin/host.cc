#include "plugin/host.h"

#include <doctest/doctest.h>
#include <lv2/atom/util.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "promises/watch.h"

namespace test {
namespace {

constexpr const char* kModel = "urn:turnpike:amp#model";

Host& host(void* handle) { return *static_cast<Host*>(handle); }

}  // namespace

Host::Host(double rate) {
  map_ = {this, [](void* self, const char* uri) { return host(self).id_of(uri); }};
  unmap_ = {this, [](void* self, LV2_URID wanted) -> const char* {
              const std::scoped_lock lock(host(self).mutex_);
              for (const auto& [uri, id] : host(self).ids_) {
                if (id == wanted) return uri.c_str();
              }
              return nullptr;
            }};
  log_ = {this, nullptr, [](void* self, LV2_URID, const char* format, va_list arguments) {
            char line[1024];
            const int size = std::vsnprintf(line, sizeof line, format, arguments);
            const std::scoped_lock lock(host(self).mutex_);
            host(self).log_text_ += line;
            return size;
          }};
  schedule_ = {this, [](void* self, std::uint32_t size, const void* job) {
                 if (host(self).job_size_ != 0 || size > host(self).job_.size())
                   return LV2_WORKER_ERR_NO_SPACE;
                 std::memcpy(host(self).job_.data(), job, size);
                 host(self).job_size_ = size;
                 return LV2_WORKER_SUCCESS;
               }};

  const char* folder = std::getenv("TURNPIKE_TEST_BUNDLE");
  REQUIRE(folder != nullptr);
  LilvNode* bundle = lilv_new_file_uri(world_, nullptr, (std::string(folder) + "/").c_str());
  lilv_world_load_bundle(world_, bundle);
  lilv_node_free(bundle);
  const LilvPlugins* plugins = lilv_world_get_all_plugins(world_);
  plugin_ = lilv_plugins_get(plugins, lilv_plugins_begin(plugins));
  REQUIRE((plugin_ != nullptr && lilv_plugin_verify(plugin_)));

  const LV2_Feature offered[] = {
      {LV2_URID__map, &map_}, {LV2_LOG__log, &log_}, {LV2_WORKER__schedule, &schedule_}};
  const LV2_Feature* features[] = {&offered[0], &offered[1], &offered[2], nullptr};
  instance_ = lilv_plugin_instantiate(plugin_, rate, features);
  REQUIRE(instance_ != nullptr);
  lilv_instance_connect_port(instance_, 2, &control_);
  lilv_instance_connect_port(instance_, 3, &notify_);
  lilv_instance_activate(instance_);
  lv2_atom_forge_init(&forge_, &map_);
  clear_messages();
  worker_ = std::thread([this] { work(); });
}

Host::~Host() {
  stops_ = true;
  worker_.join();
  lilv_instance_deactivate(instance_);
  lilv_instance_free(instance_);
  lilv_world_free(world_);
}

LV2_URID Host::id_of(const char* uri) {
  const std::scoped_lock lock(mutex_);
  return ids_.emplace(uri, ids_.size() + 1).first->second;
}

void Host::clear_messages() {
  lv2_atom_forge_set_buffer(&forge_, reinterpret_cast<std::uint8_t*>(&control_), sizeof control_);
  lv2_atom_forge_sequence_head(&forge_, &sequence_, 0);
}

void Host::work() {
  const auto* worker = static_cast<const LV2_Worker_Interface*>(
      lilv_instance_get_extension_data(instance_, LV2_WORKER__interface));
  for (; !stops_; std::this_thread::yield()) {
    if (job_size_ == 0) continue;
    worker->work(lilv_instance_get_handle(instance_), nullptr, nullptr, job_size_, job_.data());
    job_size_ = 0;
  }
}

void Host::wait_for_worker() const {
  while (job_size_ != 0) std::this_thread::yield();
}

void Host::choose(const std::string& path) {
  wait_for_worker();
  LV2_Atom_Forge_Frame message;
  lv2_atom_forge_frame_time(&forge_, 0);
  lv2_atom_forge_object(&forge_, &message, 0, id_of(LV2_PATCH__Set));
  lv2_atom_forge_key(&forge_, id_of(LV2_PATCH__property));
  lv2_atom_forge_urid(&forge_, id_of(kModel));
  lv2_atom_forge_key(&forge_, id_of(LV2_PATCH__value));
  lv2_atom_forge_path(&forge_, path.c_str(), static_cast<std::uint32_t>(path.size()));
  lv2_atom_forge_pop(&forge_, &message);
}

void Host::ask() {
  LV2_Atom_Forge_Frame message;
  lv2_atom_forge_frame_time(&forge_, 0);
  lv2_atom_forge_object(&forge_, &message, 0, id_of(LV2_PATCH__Get));
  lv2_atom_forge_pop(&forge_, &message);
}

Host::Block Host::play(std::vector<float> input) {
  Block block = {std::move(input), {}};
  notify_.sequence.atom = {sizeof notify_ - sizeof(LV2_Atom), forge_.Chunk};
  is_watched = true;
  lilv_instance_connect_port(instance_, 0, block.output.data());
  lilv_instance_connect_port(instance_, 1, block.output.data());
  lilv_instance_run(instance_, static_cast<std::uint32_t>(block.output.size()));
  is_watched = false;
  clear_messages();

  REQUIRE(notify_.sequence.atom.type == forge_.Sequence);
  LV2_ATOM_SEQUENCE_FOREACH(&notify_.sequence, event) {
    const LV2_Atom* path = nullptr;
    lv2_atom_object_get(reinterpret_cast<const LV2_Atom_Object*>(&event->body),
                        id_of(LV2_PATCH__value), &path, 0);
    if (path != nullptr && path->type == forge_.Path)
      block.announced = static_cast<const char*>(LV2_ATOM_BODY_CONST(path));
  }
  return block;
}

void Host::reactivate() {
  lilv_instance_deactivate(instance_);
  lilv_instance_activate(instance_);
}

std::string Host::save() {
  LilvState* state =
      lilv_state_new_from_instance(plugin_, instance_, &map_, nullptr, nullptr, nullptr, nullptr,
                                   nullptr, nullptr, LV2_STATE_IS_POD, nullptr);
  char* text = lilv_state_to_string(world_, &map_, &unmap_, state, "urn:test:session", nullptr);
  std::string session = text;
  lilv_free(text);
  lilv_state_free(state);
  return session;
}

void Host::restore(const std::string& session) {
  LilvState* state = lilv_state_new_from_string(world_, &map_, session.c_str());
  REQUIRE(state != nullptr);
  lilv_state_restore(state, instance_, nullptr, nullptr, 0, nullptr);
  lilv_state_free(state);
}

std::string Host::take_log() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(log_text_, {});
}

}  // namespace test
