// Attributes that the cases of several op families have.
#pragma once

#include <deque>

#include "cases/case.h"

namespace test {

using List = std::vector<Index>;

// One value serves all axes.
List per_axis(Case& c, const std::string& name, std::size_t count, const List& fallback);
tp::Padding onnx_padding(Case& c);

// ONNX lists activations by direction; alpha and beta go, in order, to those that take them.
class OnnxActivations {
 public:
  explicit OnnxActivations(Case& c);

  // Each gives the default if the case lists no activations at all.
  tp::Activation next(const tp::Activation& fallback);
  tp::CellActivations next_cell(tp::Cell cell);

 private:
  std::deque<std::string> names_;
  std::deque<float> alphas_;
  std::deque<float> betas_;
  bool listed_;
};

// The function that the attribute names, with the framework's own constants.
tp::Activation keras_activation(Case& c, const std::string& attribute, const std::string& fallback);
tp::Activation torch_activation(Case& c, const std::string& attribute, const std::string& fallback);
std::map<std::string, tp::Activation> torch_activations();

// `storage` is our addition: the framework was given matrices rounded to that format.
tp::WeightStorage read_storage(Case& c);

}  // namespace test
