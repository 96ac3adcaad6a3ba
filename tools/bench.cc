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
  tp::AudioModel model;
  Timing timing = {};
};

struct Report {
  std::size_t block;
  double sample_rate;
  tp::Backend automatic;  // the one that a host gets unless it asks for another
  std::vector<Column> columns = {};
  std::vector<std::pair<tp::Backend, tp::Status>> unavailable = {};

  [[nodiscard]] double real_time_factor(const Column& column) const {
    return column.timing.seconds_per_block * sample_rate / static_cast<double>(block);
  }
};

Report measure(const ModelFile& file, std::size_t block) {
  const tp::AudioModel automatic = load(file);
  Report report = {block, automatic.info().sample_rate, automatic.backend()};
  std::vector<tp::AudioModel> models;
  for (const tp::Backend backend : {tp::Backend::highway, tp::Backend::jit}) {
    const auto model = tp::AudioModel::load(file.path, file.desc, {.backend = backend});
    if (model) {
      models.push_back(*model);
      report.columns.push_back({backend, *model});
    } else {
      report.unavailable.emplace_back(backend, model.error());
    }
  }
  const std::vector<Timing> timings = time_models(models, block);
  for (std::size_t i = 0; i < timings.size(); ++i) report.columns[i].timing = timings[i];
  return report;
}

Json as_object(const Report& report) {
  Json backends = Json::object();
  for (const Column& column : report.columns) {
    Json steps = Json::array();
    for (std::size_t i = 0; i < column.timing.shares.size(); ++i)
      steps.push_back({{"step", column.model.info().steps[i]}, {"share", column.timing.shares[i]}});
    backends[tp::name(column.backend)] = {
        {"isa", tp::name(column.model.isa())},
        {"seconds_per_block", column.timing.seconds_per_block},
        {"real_time_factor", report.real_time_factor(column)},
        {"steps", steps},
    };
  }
  for (const auto& [backend, status] : report.unavailable)
    backends[tp::name(backend)] = {{"unavailable", status.message()}};
  return {{"block", report.block},
          {"sample_rate", report.sample_rate},
          {"automatic", tp::name(report.automatic)},
          {"backends", backends}};
}

// The backends can fuse differently. A step that only one has gets a row of its own, and the
// backend with more steps left goes first, so that the lists meet again.
void print_shares(const std::vector<Column>& columns) {
  std::vector<std::span<const std::string_view>> left(columns.size());
  for (std::size_t c = 0; c < columns.size(); ++c) left[c] = columns[c].model.info().steps;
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
  std::printf("Blocks of %s at %s Hz, on one thread\n\n", counted(report.block, "frame").c_str(),
              number(report.sample_rate).c_str());
  const auto print_row = [&](const char* format, const auto& value_of, const char* label) {
    for (const Column& column : report.columns) std::printf(format, value_of(column));
    std::puts(label);
  };
  const auto backend = [](const Column& column) { return tp::name(column.backend); };
  const auto isa = [](const Column& column) { return tp::name(column.model.isa()); };
  const auto time = [](const Column& column) { return column.timing.seconds_per_block * 1e6; };
  const auto factor = [&](const Column& column) { return report.real_time_factor(column); };
  print_row("%10s", backend, "");
  print_row("%10s", isa, "");
  print_row("%10.2f", time, "  microseconds per block");
  print_row("%10.5f", factor, "  real-time factor: the share of one core that a stream takes");
  std::puts("");
  print_shares(report.columns);
  std::printf("\nThe automatic choice is %s.\n", tp::name(report.automatic));
  for (const auto& [missing, status] : report.unavailable)
    std::printf("No %s: %s\n", tp::name(missing), printable(status.message()).c_str());
}

}  // namespace

void bench(const ModelFile& file, std::size_t block, bool as_json) {
  const Report report = measure(file, block);
  if (as_json) {
    print_json(as_object(report));
  } else {
    print_text(report);
  }
}
