// One conformance case, as seen by the code that runs it on one target.
#pragma once

#include <turnpike/turnpike.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "safetensors.h"
#include "support/compare.h"
#include "support/targets.h"

namespace test {

using Index = std::int64_t;
using Floats = std::vector<float>;

// Creating a plan returned an error.
struct Refusal : std::runtime_error {
  explicit Refusal(const tp::Status& status)
      : std::runtime_error(status.message()), code(status.code()) {}
  tp::ErrorCode code;
};

struct Runs {
  std::map<std::string, int> served;    // by target
  std::map<std::string, int> declined;  // by reason
  double closest_call = 0;              // the largest error so far, as a share of its tolerance
};

// Reads a case file, and adds the inputs that it gives by their seeds.
safetensors::File read_case(const std::filesystem::path& path);

template <typename T>
T choose(const std::map<std::string, T>& choices, const std::string& what,
         const std::string& name) {
  if (!choices.contains(name)) throw std::runtime_error("unknown " + what + " " + name);
  return choices.at(name);
}

// Any other exception is a failure. Whatever a runner does not ask for counts as unknown.
class Case {
 public:
  Case(std::filesystem::path path, const safetensors::File& file, const Target& target, Runs& runs);

  // One run: it makes plans, runs them and compares. It counts as served, or as declined by the
  // JIT.
  void attempt(const std::function<void()>& run);

  [[nodiscard]] const std::string& op() const { return op_; }

  [[nodiscard]] const safetensors::File& file() const { return file_; }

  // Of the file that the metadata names.
  [[nodiscard]] std::filesystem::path model_path() const;

  [[nodiscard]] tp::Options options() const { return target_.options(); }

  template <typename T>
  T attribute(const std::string& name, const T& fallback) {
    used_attributes_.insert(name);
    return attributes_.contains(name) && !attributes_[name].is_null() ? attributes_[name].get<T>()
                                                                      : fallback;
  }
  // Accepts true and false, or 1 and 0.
  bool flag(const std::string& name, bool fallback);
  // What the attribute's text stands for.
  template <typename T>
  T choice(const std::string& name, const std::map<std::string, T>& choices,
           const std::string& fallback) {
    return choose(choices, name, attribute(name, fallback));
  }

  const safetensors::Tensor& input(const std::string& name, std::size_t least_rank = 0);
  // A tensor with no values if the case has none of that name.
  const safetensors::Tensor& optional_input(const std::string& name);
  // The same, for a tensor of I32 or I64.
  const safetensors::Tensor& integer_input(const std::string& name);
  // The same, for a tensor of F32, I64 or BOOL.
  const safetensors::Tensor& network_input(const std::string& name);
  // Whether that input is F64. If so, the others must be too.
  bool choose_doubles(const std::string& name);

  // Call it after reading all attributes and inputs.
  template <typename T>
  T plan(tp::Result<T> result) {
    check_all_known();
    if (!result) throw Refusal(result.error());
    return *std::move(result);
  }

  static void ok(const tp::Status& status) {
    if (!status) throw std::runtime_error(status.message());
  }

  [[nodiscard]] bool has_output(const std::string& name) const {
    return file_.tensors.contains("out." + name);
  }
  // Each compares with the output of that name, if the case has one. `where` adds to a failure.
  void expect(const std::string& name, std::span<const float> got, const std::string& where = "");
  void expect(const std::string& name, std::span<const double> got);
  void expect(const std::string& name, std::span<const Index> got, const std::string& where = "");
  void expect_shape(const std::string& name, const safetensors::Shape& got) const;
  void check_all_compared() const;

 private:
  const safetensors::Tensor& find_input(const std::string& name,
                                        const std::set<std::string>& types);
  template <typename T>
  void compare(const std::string& name, std::span<const T> got, const std::vector<T>& want,
               const std::string& where);
  void check_all_known() const;

  std::filesystem::path path_;
  const safetensors::File& file_;
  Target target_;
  std::string op_;
  nlohmann::json attributes_;
  Tolerance tolerance_;
  double peak_tolerance_ = 0;  // a share of the output's largest magnitude
  std::string float_type_ = "F32";
  bool expects_refusal_;
  std::string mentions_;  // what the refusal must say
  Runs& runs_;
  bool declined_ = false;
  std::set<std::string> used_attributes_;
  std::set<std::string> used_tensors_;
};

// Empty unless the case is of a model that this build cannot load.
std::string reason_to_skip(const safetensors::File& file);

// Cuts a model's signals to the frames that TURNPIKE_TEST_MODEL_FRAMES asks for, if it is set.
// Returns whether any were longer.
bool shorten_signals(safetensors::File& file);
// The same for the calls of a network, and TURNPIKE_TEST_MODEL_CALLS.
bool shorten_calls(safetensors::File& file);

bool is_network_case(const safetensors::File& file);

// Each returns false if the op is not of its family.
bool run_cell_case(Case& c);
bool run_conv_case(Case& c);
bool run_dense_case(Case& c);
bool run_elementwise_case(Case& c);
bool run_formula_case(Case& c);
bool run_model_case(Case& c);
bool run_network_case(Case& c);
bool run_recurrent_case(Case& c);
bool run_pool_case(Case& c);
bool run_rows_case(Case& c);
bool run_training_case(Case& c);

}  // namespace test
