// Takes a source through the passes, to the public plan.
#include <map>

#include "graph/tensors/network_plan.h"

#include "graph/tensors/names.h"
#include "graph/tensors/passes.h"
#include "graph/tensors/ports.h"
#include "runtime/budget.h"
#include "runtime/cpu.h"
#include "runtime/settings.h"

namespace turnpike::detail::tensors {
namespace {

Schedule schedule_of(Ports& ports, const Tuning& tuning, WeightStorage storage, LeftOut left_out) {
  const auto does = [&](Pass pass) { return !left_out[static_cast<std::size_t>(pass)]; };
  if (does(Pass::fold_scales)) fold_scales(ports.graph);
  if (does(Pass::find_norms)) find_norms(ports.graph);
  Schedule schedule = lower(ports.graph, ports.carried, tuning, storage, left_out);
  if (does(Pass::trim)) trim(schedule, tuning);
  if (does(Pass::fuse_epilogues)) fuse_epilogues(schedule, tuning);
  if (does(Pass::write_in_place)) write_in_place(schedule, tuning);
  fit_constants(schedule, tuning);
  return schedule;
}

// An unrolled loop uses its weights again and again. They are compared byte by byte.
class SharedWeights {
 public:
  Planner::Weights operator()(const Planner::Weights& weights, Index floats) {
    const std::string_view bytes(reinterpret_cast<const char*>(weights.get()),
                                 floats * kFloatBytes);
    const auto [known, is_new] = known_.try_emplace(bytes, weights);
    // The copy is freed, and has taken no more time than a few runs will.
    if (!is_new) Budget::spend("weights", -floats, kFloatBytes);
    return known->second;
  }

 private:
  std::map<std::string_view, Planner::Weights> known_;
};

// With f16 weights, widening them is most of the work of a single row.
Options with_best_isa(Options options, WeightStorage storage) {
  Options settled = options;
  if (storage == WeightStorage::f16 && apply_environment(settled) && !settled.max_isa &&
      widens_f16_faster_with_avx2())
    options.max_isa = Isa::avx2;
  return options;
}

// A forced JIT serves where it has code, so this finds out whether it can serve at all.
void try_jit(const Options& options) {
  PlanData plan;
  Planner(options, plan).kernel(MapShape{program_of(Expression::of(0.0f).operations), 1});
}

NetworkPlan::Labels labels_of(const std::vector<TensorInfo>& tensors) {
  NetworkPlan::Labels labels = {tensors.empty() ? "there are none" : "", {}};
  for (const TensorInfo& tensor : tensors) {
    const std::string name = in_quotes(tensor.name);
    if (labels.all.size() < Status::max_message_length)
      labels.all.append(labels.all.empty() ? "" : ", ").append(name);
    labels.each.push_back(name + " " + to_text(tensor.shape));
  }
  return labels;
}

void list_ports(NetworkPlan& plan, const Ports& ports, const Schedule& schedule) {
  NetworkInfo& info = plan.info;
  std::vector<bool> carried_inputs(ports.inputs.size());
  std::vector<bool> carried_outputs(ports.outputs.size());
  for (const auto [output, input] : ports.carried) {
    carried_inputs[input] = carried_outputs[output] = true;
    info.carried.push_back(ports.inputs[input]);
    plan.carried.push_back(
        {input, ports.outputs[output].name, schedule.jobs[0].accesses[input].axes});
  }
  const auto list = [](const std::vector<TensorInfo>& all, const std::vector<bool>& is_carried,
                       std::vector<TensorInfo>& kept, std::vector<std::size_t>& numbers) {
    kept.clear();
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (is_carried[i]) continue;
      kept.push_back(all[i]);
      numbers.push_back(i);
    }
  };
  list(ports.inputs, carried_inputs, info.inputs, plan.inputs);
  list(ports.outputs, carried_outputs, info.outputs, plan.outputs);
  plan.input_labels = labels_of(info.inputs);
  plan.output_labels = labels_of(info.outputs);
  plan.carried_labels = labels_of(info.carried);
}

}  // namespace

Result<Network> make_network(const std::function<NetworkSource()>& read, const NetworkDesc& desc,
                             const Options& options, LeftOut left_out) noexcept {
  return guarded<Network>([&] {
    // The caller's rounding mode must not reach the constants.
    const FloatMode mode(Arithmetic::flushed);
    Budget budget;
    auto plan = std::make_shared<NetworkPlan>();
    Planner planner(with_best_isa(options, desc.storage), *plan);
    if (planner.must_generate()) try_jit(options);
    Ports ports;
    {
      NetworkSource source = read();
      ports = translate(source, desc, options);
      plan->info = std::move(source.info);
    }
    const Schedule schedule = schedule_of(ports, planner.tuning(), desc.storage, left_out);
    list_ports(*plan, ports, schedule);
    planner.share_weights(SharedWeights());
    const Runner& runner = plan->runner.emplace(
        planner, schedule, !left_out[static_cast<std::size_t>(Pass::share_memory)]);
    planner.finish("network of " + std::to_string(runner.steps()) + " steps");
    for (Index step = 0; step < runner.steps(); ++step)
      plan->description += "\n  " + plan->info.steps.emplace_back(runner.name(step));
    return Network(NewPlan{std::move(plan)});
  });
}

Result<NetworkInfo> inspect_network(const std::function<NetworkSource()>& read) noexcept {
  return guarded<NetworkInfo>([&] {
    Budget budget;
    NetworkInfo info = read().info;
    for (std::vector<TensorInfo>* side : {&info.inputs, &info.outputs}) {
      for (TensorInfo& tensor : *side) {
        double size = tensor.has_shape ? 1 : 0;
        for (const Index along : tensor.shape)
          size *= static_cast<double>(std::max<Index>(along, 0));
        tensor.size = size <= kMostValues ? static_cast<std::size_t>(size) : 0;
      }
    }
    return info;
  });
}

}  // namespace turnpike::detail::tensors
