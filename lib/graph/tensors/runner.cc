#include "graph/tensors/runner.h"

#include <cstring>

#include "runtime/validation.h"

namespace turnpike::detail::tensors {
namespace {

constexpr Index kArenaStart = kMaxLanes;
static_assert(sizeof(Fault) <= kArenaStart * kFloatBytes);
// Some layers have optional operands, which are then null.
constexpr std::size_t kLeastOperands = 4;

std::unique_ptr<Layer> layer_of(Planner& planner, const Schedule& schedule, const Job& job,
                                double whole_cost) {
  const auto make = [&] {
    if (job.is_fixed()) return job.make(planner, job);
    return job.kind == Job::Kind::product ? product_layer(planner, schedule, job)
                                          : formula_layer(planner, schedule, job);
  };
  if (job.has_corners && !planner.must_generate() &&
      (job.depth >= Tuning::Networks::kLeastDepthOnHighway ||
       job.cost < whole_cost * Tuning::Networks::kMostShareOnHighway))
    return planner.on_highway(make);
  // Even a forced JIT leaves to Highway the kernels that it has no code for.
  try {
    return make();
  } catch (const Failure& failure) {
    if (!planner.must_generate() || failure.status.code() != ErrorCode::unsupported) throw;
  }
  return planner.on_highway(make);
}

}  // namespace

Runner::Runner(Planner& planner, const Schedule& schedule, bool shares_memory) {
  const Arena arena = lay_out(schedule, shares_memory);
  carried_ = arena.carried;
  // A depthwise product reads whole vectors, also at the end of a store.
  scratch_start_ = kArenaStart + arena.size + kMaxLanes;
  size_ = scratch_start_;
  place_operands(schedule, arena);
  double cost = 0;  // of the convolutions
  for (const Job& job : schedule.jobs) cost += job.cost;
  for (std::size_t j = 0; j < steps_.size(); ++j) {
    steps_[j].layer = layer_of(planner, schedule, schedule.jobs[j + 1], cost);
    endings_.push_back(schedule.jobs[j + 1].is_fixed() ? names_of(schedule.jobs[j + 1].operations)
                                                       : "");
    size_ = std::max(size_, scratch_start_ + steps_[j].layer->needs().scratch);
  }
  check_state_size(size_);
}

void Runner::place_operands(const Schedule& schedule, const Arena& arena) {
  const std::vector<Store>& stores = schedule.stores;
  Indices starts(stores.size(), -1);  // of the constants
  Index constants = 0;
  for (const Job& job : schedule.jobs) {
    const std::size_t first = first_output_ = places_.size();
    if (&job != &schedule.jobs.front() && &job != &schedule.jobs.back())
      steps_.push_back({nullptr, first, job.count});
    for (const Access& access : job.accesses) {
      const Store& store = stores[access.store];
      const Index offset = access.offset * width_of(store.type);
      const std::size_t operand = places_.size() - first;
      Place& place = places_.emplace_back();
      if (!store.constant) {
        const int partner = store.partner < 0 ? access.store : store.partner;
        place = {Place::In::arena,
                 {arena.starts[access.store] + offset, arena.starts[partner] + offset}};
      } else if (job.kind != Job::Kind::product || operand < Job::kWeights ||
                 operand >= Job::kLeaves) {
        Index& start = starts[access.store];
        if (start < 0) start = constants;
        constants = std::max(
            constants, start + round_up(count_of(store.sizes) * width_of(store.type), kMaxLanes));
        place = {Place::In::constants, {start + offset, start + offset}};
      }
    }
    if (job.is_fixed()) places_.resize(std::max(places_.size(), first + kLeastOperands));
  }
  constants_ = AlignedBuffer(checked_count("the constants", {constants + kMaxLanes}));
  for (std::size_t s = 0; s < stores.size(); ++s) {
    if (starts[s] < 0) continue;
    float* const to = constants_.data() + starts[s];
    std::ranges::copy(stores[s].constant->floats, to);
    std::ranges::copy(stores[s].constant->integers, reinterpret_cast<Index*>(to));
  }
}

Runner::Memory Runner::make_memory() const {
  Memory memory = {AlignedBuffer(size_), {}};
  memory.operands.reserve(2 * places_.size());
  for (const int turn : {0, 1}) {
    for (const Place& place : places_) {
      const float* const base =
          place.in == Place::In::arena ? memory.floats.data() + kArenaStart : constants_.data();
      memory.operands.push_back(place.in == Place::In::nothing ? nullptr
                                                               : base + place.starts[turn]);
    }
  }
  return memory;
}

void Runner::reset(Memory& memory) const {
  std::memset(memory.floats.data() + kArenaStart, 0, carried_ * kFloatBytes);
}

void Runner::copy(const Memory& from, Memory& to) const {
  std::memcpy(to.floats.data() + kArenaStart, from.floats.data() + kArenaStart,
              carried_ * kFloatBytes);
  to.turn = from.turn;
}

Status Runner::explain(const Fault& fault) const {
  const auto step =
      std::ranges::find_if(steps_, [&](const Step& s) { return s.layer.get() == fault.layer; });
  const Index number = step - steps_.begin() + 1;
  if (fault.most < fault.least)
    return error(ErrorCode::out_of_range,
                 {"got ", fault.what, " ", fault.value, " in step ", number});
  return error(ErrorCode::out_of_range, {"got ", fault.what, " ", fault.value, " in step ", number,
                                         ", expected ", fault.least, " to ", fault.most});
}

}  // namespace turnpike::detail::tensors
