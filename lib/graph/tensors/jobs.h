// A network between its graph and its layers: a list of *jobs*, each of which will be one layer,
// and the *stores* of values that they write and read.
#pragma once

#include <functional>
#include <limits>

#include "graph/tensors/expression.h"
#include "runtime/layer.h"
#include "runtime/planner.h"

namespace turnpike::detail::tensors {

// Each of its values is written once in a run, unless it `is_overwritten`.
struct Store {
  Type type;
  Shape sizes;  // as it lies: row-major, without gaps
  std::shared_ptr<const Values> constant = {};
  // A carried value has two stores, which change places after each run.
  int partner = -1;
  bool is_overwritten = false;
};

struct Job;
using MakeLayer = std::function<std::unique_ptr<Layer>(Planner&, const Job&)>;

struct Job {
  enum class Kind {
    // All accesses have one shape: the result, and then the leaves.
    formula,
    // All accesses are [..., depth, outputs], and stand still where they do not depend on an axis.
    // The sums along the depth are leaf 0 of the operations.
    product,
    // The accesses are the operands of a layer, which relies on how each lies.
    fixed,
    // Likewise: its result and its input. The sums are the only leaf of the operations.
    convolution,
  };
  // The accesses of a product, after its result. Further leaves follow them.
  static constexpr std::size_t kX = 1;
  static constexpr std::size_t kWeights = 2;
  static constexpr std::size_t kBias = 3;
  static constexpr std::size_t kLeaves = 4;

  Kind kind = Kind::formula;
  std::vector<Access> accesses = {};
  Operations operations = {};
  // For the kinds whose layout is fixed: the layer, and the count of its Call.
  MakeLayer make = {};
  Index count = 1;
  // For a convolution: whether both axes are padded, the terms of each sum, the cost of all, and
  // the vectors that they fill.
  bool has_corners = false;
  Index depth = 0;
  double cost = 0;
  double vectors = 0;

  static Job formula(Access result, Expression expression);
  [[nodiscard]] bool is_fixed() const { return kind >= Kind::fixed; }
  [[nodiscard]] bool is_copy() const {
    return kind == Kind::formula && operations.size() == 1 && accesses.size() == 2;
  }
  [[nodiscard]] std::size_t first_leaf() const { return kind == Kind::product ? kLeaves : 1; }
};

// The first job writes the inputs, and the last reads the outputs. They have no layers.
struct Schedule {
  std::vector<Store> stores;
  std::vector<Job> jobs;
  WeightStorage storage = WeightStorage::f32;

  Access add_store(Type type, const Shape& shape, const Indices& order);
  [[nodiscard]] bool is_constant(const Access& access) const {
    return stores[access.store].constant != nullptr;
  }
  [[nodiscard]] bool has_integers(const Job& job) const;
  // For each store, the jobs that write or read it, in order.
  [[nodiscard]] std::vector<std::vector<int>> users() const;
  // Those that a pass has left without accesses.
  void drop_empty_jobs();
};

// What a job will take, in multiply-adds of vectors: kNever if no layer can follow its accesses.
inline constexpr double kNever = std::numeric_limits<double>::infinity();
double formula_cost(const Schedule& schedule, const Job& job, const Tuning& tuning);
double product_cost(const Schedule& schedule, const Job& job, const Tuning& tuning);
inline double cost_of(const Schedule& schedule, const Job& job, const Tuning& tuning) {
  if (job.is_fixed()) return job.cost + job.vectors * (cost_of(job.operations) - 1);
  return job.kind == Job::Kind::product ? product_cost(schedule, job, tuning)
                                        : formula_cost(schedule, job, tuning);
}

// For a job whose cost is kNever, which no pass should leave.
[[noreturn]] void no_layer_for(const Job& job);
std::unique_ptr<Layer> formula_layer(Planner& planner, const Schedule& schedule, const Job& job);
std::unique_ptr<Layer> product_layer(Planner& planner, const Schedule& schedule, const Job& job);

}  // namespace turnpike::detail::tensors
