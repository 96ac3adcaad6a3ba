// The layer of a product's job, and its cost: the depth becomes taps, the longest of the other
// loops the rows, and the rest a list of runs.
#include <algorithm>
#include <map>

#include "graph/tensors/jobs.h"
#include "ops/strided_product_layer.h"
#include "runtime/budget.h"

namespace turnpike::detail::tensors {
namespace {

using Offsets = StridedProductLayer::Offsets;

struct Setup {
  ProductDesc desc;
  Indices depths;  // the indices along the depth, in the order of the taps
  Loop rows;
  std::vector<Loop> runs;
  bool packs = false;  // the weights come at run time, and are not a panel as they lie
};

std::vector<Tap> taps_of(const Axis& depth, const Indices& order, Index step) {
  std::vector<Tap> taps;
  for (const Index k : order) {
    if (taps.empty() || taps.back().offset + taps.back().run * step != depth.at(k))
      taps.push_back({depth.at(k), 0});
    ++taps.back().run;
  }
  return taps;
}

// The depth is taken as it comes, or else as it lies, whichever gives fewer taps.
void cut_depth(const Axis& depth, Setup& setup) {
  setup.desc.taps = {{0, depth.size}};
  setup.desc.x_step = depth.size == 1 ? 1 : depth.stride;
  if (!depth.table) return;
  setup.depths = range(0, depth.size);
  setup.desc.taps = taps_of(depth, setup.depths, depth.stride);
  Indices sorted = setup.depths;
  std::ranges::stable_sort(sorted, {}, [&](Index k) { return depth.at(k); });
  const Index step = depth.at(sorted[1]) - depth.at(sorted[0]);
  std::vector<Tap> taps = taps_of(depth, sorted, step);
  if (taps.size() > setup.desc.taps.size()) return;
  setup.desc.taps = std::move(taps);
  setup.desc.x_step = step;
  setup.depths = std::move(sorted);
}

// Constant leaves count only if they `are_fitted`.
std::optional<Setup> set_up(const Schedule& schedule, const Job& job, const Tuning& tuning,
                            bool are_fitted) {
  const Index lanes = tuning.unit.lanes;
  std::vector<Access> accesses = job.accesses;
  const Index outer = std::ssize(accesses[0].axes) - 2;
  for (std::size_t i = Job::kLeaves; i < accesses.size(); ++i) {
    if (!are_fitted && schedule.is_constant(accesses[i])) accesses[i] = accesses[0];
    if (!accesses[i].axes.back().is_adjacent()) return {};
  }
  const Access& x = accesses[Job::kX];
  const Access& weights = accesses[Job::kWeights];
  const bool is_depthwise = !x.axes.back().is_still();
  const bool packs = !schedule.is_constant(weights);
  auto loops = loops_of(accesses, 0, outer);
  if (!loops || !accesses[0].axes.back().is_adjacent() ||
      (is_depthwise && !x.axes.back().is_adjacent()) ||
      (packs && (x.axes[outer].table || weights.axes[outer].table || weights.axes.back().table)))
    return {};

  Setup setup = {
      {.taps = {}, .outputs = x.axes.back().size}, {}, {1, Indices(accesses.size())}, {}};
  cut_depth(x.axes[outer], setup);
  const auto merit = [](const Loop& loop) {
    const bool shares_weights = loop.strides[Job::kWeights] == 0 && loop.strides[Job::kBias] == 0;
    return shares_weights ? std::min<Index>(loop.size, Tuning::Networks::kEnoughRows) : 0;
  };
  if (const auto best = std::ranges::max_element(*loops, {}, merit);
      best != loops->end() && merit(*best) > 0) {
    setup.rows = *best;
    loops->erase(best);
  }
  // Runs with the same weights follow each other.
  std::stable_partition(loops->begin(), loops->end(),
                        [&](const Loop& loop) { return merit(loop) > 0; });
  setup.runs = *std::move(loops);

  ProductDesc& desc = setup.desc;
  desc.layouts.assign(accesses.size() - Job::kLeaves + 2, {lanes});
  desc.x_stride = setup.rows.strides[Job::kX];
  desc.x_per_vector = is_depthwise ? lanes : 0;
  desc.rows_adjoin = setup.rows.strides[0] == desc.outputs;
  for (std::size_t i = Job::kLeaves; i < accesses.size(); ++i) {
    desc.rows_adjoin = desc.rows_adjoin && setup.rows.strides[i] == desc.outputs;
  }
  desc.rows = setup.rows.size;
  if (packs) {
    desc.may_fold = false;
    const Matrix matrix = matrix_for(tuning, desc, WeightStorage::f32);
    const auto is_aligned = [&](const Loop& loop) {
      return loop.strides[Job::kWeights] % lanes == 0;
    };
    desc.may_fold = setup.packs =
        matrix.panels() > 1 || !weights.axes.back().is_adjacent() ||
        weights.axes[outer] != Axis::even(matrix.depth, matrix.columns()) ||
        weights.offset % lanes != 0 || !std::ranges::all_of(setup.runs, is_aligned);
  }
  return setup;
}

Offsets narrow(const Indices& strides) {
  Offsets offsets = {};
  std::ranges::transform(strides, offsets.begin(),
                         [](Index stride) { return static_cast<std::int32_t>(stride); });
  return offsets;
}

std::vector<Offsets> runs_of(const std::vector<Loop>& loops) {
  std::vector<Offsets> runs(1);
  for (const Loop& loop : loops) {
    const Offsets strides = narrow(loop.strides);
    const std::size_t inner = runs.size();
    Budget::spend("lists of products", std::ssize(runs) * loop.size, sizeof(Offsets));
    runs.resize(inner * loop.size);
    for (std::size_t r = inner; r < runs.size(); ++r)
      std::ranges::transform(runs[r - inner], strides, runs[r].begin(), std::plus());
  }
  return runs;
}

}  // namespace

double product_cost(const Schedule& schedule, const Job& job, const Tuning& tuning) {
  const Index lanes = tuning.unit.lanes;
  const std::optional<Setup> setup = set_up(schedule, job, tuning, false);
  if (!setup) return kNever;
  const ProductDesc& desc = setup->desc;
  const Index rows = setup->rows.size;
  const Matrix matrix = matrix_for(tuning, desc, WeightStorage::f32);
  const bool is_flat = desc.rows_adjoin && desc.outputs * matrix.fold == lanes;
  const Index vectors = is_flat ? ceil_div(rows, matrix.fold) : rows * matrix.vectors;
  double each = detail::product_cost(tuning, desc, rows) +
                static_cast<double>(vectors) * (cost_of(job.operations) - 1);
  const Access& weights = job.accesses[Job::kWeights];
  bool is_packed = !setup->packs;
  const auto pack = [&] {
    const Axis& depth = weights.axes.end()[-2];
    const Axis& outputs = weights.axes.back();
    each += Copier::cost(
        tuning, {{ceil_div(depth.size, matrix.fold), depth.stride * matrix.fold, matrix.columns()},
                 {outputs.size, outputs.stride, matrix.fold},
                 {matrix.fold, depth.stride, 1}});
    is_packed = true;
  };
  for (const Loop& loop : setup->runs) {
    if (!is_packed && loop.strides[Job::kWeights] != 0) pack();
    each *= static_cast<double>(loop.size);
  }
  if (!is_packed) pack();
  return each;
}

std::unique_ptr<Layer> product_layer(Planner& planner, const Schedule& schedule, const Job& job) {
  std::optional<Setup> found = set_up(schedule, job, planner.tuning(), true);
  if (!found) no_layer_for(job);
  Setup& setup = *found;
  ProductDesc& desc = setup.desc;
  desc.epilogue = program_of(job.operations);
  const Access& weights = job.accesses[Job::kWeights];
  const Access& bias = job.accesses[Job::kBias];
  const Axis& depth = weights.axes.end()[-2];
  StridedProductLayer::Walk walk = {
      setup.rows.size, narrow(setup.rows.strides), runs_of(setup.runs),
      depth.stride,    weights.axes.back().stride, setup.packs};
  std::string name = desc.x_per_vector != 0 ? "depthwise product " : "product ";
  if (walk.runs.size() > 1) name += std::to_string(walk.runs.size()) + "x";
  name += std::to_string(walk.rows) + "x" + std::to_string(depth.size) + "->" +
          std::to_string(desc.outputs) + names_of(job.operations);

  Product::Columns columns;
  std::vector<Offsets> groups;
  if (schedule.is_constant(weights)) {
    std::map<std::pair<Index, Index>, std::int32_t> numbers;
    for (Offsets& run : walk.runs) {
      const auto [group, is_new] = numbers.try_emplace({run[Job::kWeights], run[Job::kBias]},
                                                       static_cast<std::int32_t>(groups.size()));
      if (is_new) groups.push_back(run);
      run[Job::kWeights] = group->second;
    }
    desc.groups = std::ssize(groups);
    if (setup.depths.empty() && depth.table) setup.depths = range(0, depth.size);
    for (const Index k : setup.depths) desc.weight_places.push_back(depth.at(k));
    columns = [&](int /*gate*/, Index j) -> Column {
      const auto value = [&](std::size_t i, const Access& access) {
        return &schedule.stores[access.store]
                    .constant->floats[access.offset + groups[j / desc.outputs][i] +
                                      access.axes.back().at(j % desc.outputs)];
      };
      return {value(Job::kWeights, weights), desc.weight_places.empty() ? depth.stride : 1,
              *value(Job::kBias, bias)};
    };
  }
  return std::make_unique<StridedProductLayer>(planner, std::move(name), desc, std::move(walk),
                                               schedule.storage, columns);
}

}  // namespace turnpike::detail::tensors
