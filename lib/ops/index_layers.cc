#include "ops/index_layers.h"

#include <cmath>
#include <cstring>

#include "ops/fault.h"
#include "ops/integer_layer.h"

namespace turnpike::detail {
namespace {

Index checked(const Layer* layer, const Call& call, Index index, Index size) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  Fault{layer, "index", index, -size, size - 1}.report(call);
  return 0;
}

float combine_floats(FormulaOp op, float a, float b) {
  if (op == FormulaOp::add) return a + b;
  if (op == FormulaOp::mul) return a * b;
  return std::isnan(b) || (op == FormulaOp::min ? b < a : b > a) ? b : a;
}

}  // namespace

std::string GatherLayer::name() const {
  return "gather " + std::to_string(indices_) + " of " + std::to_string(size_);
}

void GatherLayer::run(const Call& call) const noexcept {
  float* to = call.output(0);
  for (Index item = 0; item < call.count; ++item) {
    for (Index i = 0; i < indices_; ++i, to += floats_) {
      const Index row = item * size_ + checked(this, call, call.input<Index>(2)[i], size_);
      std::memcpy(to, call.input(1) + row * floats_, floats_ * kFloatBytes);
    }
  }
}

std::string ScatterLayer::name() const { return "scatter by " + std::to_string(values_); }

void ScatterLayer::run(const Call& call) const noexcept {
  const auto* index = call.input<Index>(1);
  for (Index part = 0; part < call.count; ++part) {
    Index row = 0;
    for (const Index size : sizes_) row = row * size + checked(this, call, *index++, size);
    const auto update = [&]<typename T>(T (*combine)(FormulaOp, T, T)) {
      T* const to = call.output<T>(0) + row * values_;
      const T* const from = call.input<T>(2) + part * values_;
      for (Index i = 0; i < values_; ++i)
        to[i] = combine_ ? combine(*combine_, to[i], from[i]) : from[i];
    };
    are_integers_ ? update(combine_integers) : update(combine_floats);
  }
}

}  // namespace turnpike::detail
