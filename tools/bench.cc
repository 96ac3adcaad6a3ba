// turnpike bench: how fast a model runs on each backend.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

#include "commands.h"
#include "text.h"
#include "timing.h"

namespace tp = turnpike;

namespace {

struct Column {
  tp::Backend backend;
  tp::Isa isa;
  std::vector<std::string> steps;
  Timing timing = {};
};

// What a call of an audio model takes.
struct Block {
  std::size_t frames;
  double sample_rate;
};

struct Report {
  std::optional<Block> block;
  tp::Backend automatic;  // the one that a host gets unless it asks for another
  std::vector<Column> columns = {};
  std::vector<std::pair<tp::Backend, tp::Status>> unavailable = {};

  [[nodiscard]] double real_time_factor(const Column& column) const {
    return column.timing.seconds_per_call * block->sample_rate / static_cast<double>(block->frames);
  }
};

template <typename Model, typename Desc, typename... Settings>
void measure(Report& report, const ModelFile& file, const Desc& desc, Settings... settings) {
  std::vector<std::unique_ptr<Workload>> workloads;
  for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::jit}) {
    const auto model = file.try_load<Model>(desc, {.backend = backend});
    if (model) {
      workloads.push_back(make_workload(*model, settings...));
      report.columns.push_back({backend, model->isa(), workloads.back()->steps});
    } else {
      report.unavailable.emplace_back(backend, model.error());
    }
  }
  const std::vector<Timing> timings = time_workloads(workloads);
  for (std::size_t i = 0; i < timings.size(); ++i) report.columns[i].timing = timings[i];
}

Json as_object(const Report& report) {
  Json object = Json::object();
  if (report.block)
    object = {{"block", report.block->frames}, {"sample_rate", report.block->sample_rate}};
  object["automatic"] = tp::name(report.automatic);
  Json& backends = object["backends"];
  for (const Column& column : report.columns) {
    Json& result = backends[tp::name(column.backend)];
    result["isa"] = tp::name(column.isa);
    result[report.block ? "seconds_per_block" : "seconds_per_call"] =
        column.timing.seconds_per_call;
    if (report.block) result["real_time_factor"] = report.real_time_factor(column);
    Json& steps = result["steps"] = Json::array();
    for (std::size_t i = 0; i < column.steps.size(); ++i)
      steps.push_back({{"step", column.steps[i]}, {"share", column.timing.shares[i]}});
  }
  for (const auto& [backend, status] : report.unavailable)
    backends[tp::name(backend)] = {{"unavailable", status.message()}};
  return object;
}

// The backends can fuse differently. A step that only one has gets a row of its own, and the
// backend with more steps left goes first, so that the lists meet again.
void print_shares(const std::vector<Column>& columns) {
  std::vector<std::span<const std::string>> left(columns.size());
  for (std::size_t c = 0; c < columns.size(); ++c) left[c] = columns[c].steps;
  while (!left.empty()) {
    const auto longest = std::ranges::max(left, {}, std::ranges::size);
    if (longest.empty()) break;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (left[c].empty() || left[c][0] != longest[0]) {
        std::printf("%10s", "");
        continue;
      }
      std::printf("%9.1f%%", 100 * *(columns[c].timing.shares.end() - std::ssize(left[c])));
      left[c] = left[c].subspan(1);
    }
    std::printf("  %s\n", printable(longest[0]).c_str());
  }
}

void print_text(const Report& report) {
  if (report.block) {
    std::printf("Blocks of %s at %s Hz, on one thread\n\n",
                counted(report.block->frames, "frame").c_str(),
                number(report.block->sample_rate).c_str());
  } else {
    std::puts("Calls on made-up inputs, on one thread\n");
  }
  const auto print_line = [&](const char* format, const auto& value_of, const char* label) {
    for (const Column& column : report.columns) std::printf(format, value_of(column));
    std::puts(label);
  };
  const auto backend = [](const Column& column) { return tp::name(column.backend); };
  const auto isa = [](const Column& column) { return tp::name(column.isa); };
  const auto time = [](const Column& column) { return column.timing.seconds_per_call * 1e6; };
  const auto factor = [&](const Column& column) { return report.real_time_factor(column); };
  print_line("%10s", backend, "");
  print_line("%10s", isa, "");
  print_line("%10.2f", time, report.block ? "  microseconds per block" : "  microseconds per call");
  if (report.block)
    print_line("%10.5f", factor, "  real-time factor: the share of one core that a stream takes");
  std::puts("");
  print_shares(report.columns);
  std::printf("\nThe automatic choice is %s.\n", tp::name(report.automatic));
  for (const auto& [missing, status] : report.unavailable)
    std::printf("No %s: %s\n", tp::name(missing), printable(status.message()).c_str());
}

void print(const Report& report, bool as_json) {
  if (as_json) {
    print_json(as_object(report));
  } else {
    print_text(report);
  }
}

}  // namespace

void bench_audio_model(const ModelFile& file, std::size_t block, bool as_json) {
  const tp::AudioModel automatic = load_audio_model(file);
  Report report = {Block{block, automatic.info().sample_rate}, automatic.backend()};
  measure<tp::AudioModel>(report, file, file.audio, block);
  print(report, as_json);
}

void bench_network(const ModelFile& file, bool as_json) {
  Report report = {std::nullopt, load_network(file, file.network).backend()};
  measure<tp::Network>(report, file, file.network);
  print(report, as_json);
}
