// An LV2 host for the example plugin, on lilv. The caller's thread is the audio thread.
#pragma once

#include <lilv/lilv.h>
#include <lv2/atom/forge.h>
#include <lv2/log/log.h>
#include <lv2/worker/worker.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace test {

class Host {
 public:
  struct Block {
    std::vector<float> output;
    std::string announced;  // the file that the plugin says it plays, if it says so
  };

  // It finds the plugin through TURNPIKE_TEST_BUNDLE.
  explicit Host(double rate);
  ~Host();

  // Each of these is a message for the next block.
  void choose(const std::string& path);
  void ask();

  // Runs the plugin in place, under the watch.
  Block play(std::vector<float> input);
  void reactivate();
  void wait_for_worker() const;

  // A session as the text that a host would save.
  std::string save();
  void restore(const std::string& session);

  // What the plugin has logged since the last call.
  std::string take_log();

 private:
  struct alignas(8) Messages {
    LV2_Atom_Sequence sequence;
    std::array<std::uint8_t, 4096> events;
  };

  LV2_URID id_of(const char* uri);
  void clear_messages();
  void work();

  std::mutex mutex_;
  std::map<std::string, LV2_URID> ids_;
  std::string log_text_;
  LV2_URID_Map map_ = {};
  LV2_URID_Unmap unmap_ = {};
  LV2_Log_Log log_ = {};
  LV2_Worker_Schedule schedule_ = {};

  LilvWorld* world_ = lilv_world_new();
  const LilvPlugin* plugin_ = nullptr;
  LilvInstance* instance_ = nullptr;

  Messages control_ = {};
  Messages notify_ = {};
  LV2_Atom_Forge forge_ = {};
  LV2_Atom_Forge_Frame sequence_ = {};

  // The worker has room for one job, which is waiting or running while its size is not 0.
  std::array<char, 4096> job_ = {};
  std::atomic<std::uint32_t> job_size_ = 0;
  std::atomic<bool> stops_ = false;
  std::thread worker_;
};

}  // namespace test
