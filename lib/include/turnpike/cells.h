// The gate arithmetic of LSTM and GRU alone, for callers with their own matrix product.
// The size of the output gives the batch. The gate sums are left unchanged.
#pragma once

#include <cstdint>
#include <span>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

// Input, forget, candidate (g) and output gate.
enum class GateOrder {
  gifo,  // Paddle
  ifgo,  // PyTorch and Keras
  iofg,  // ONNX
};

struct LstmCellDesc {
  std::int64_t hidden_size = 0;
  GateOrder gate_order = GateOrder::gifo;
  CellActivations activations = {};
};

struct LstmCellWeights {
  // [3, hidden] in the order i, f, o whatever the gate order (ONNX saves i, o, f); or empty.
  std::span<const float> peepholes = {};
};

class TURNPIKE_API LstmCell : public Plan {
 public:
  using Plan::Plan;
  static Result<LstmCell> create(const LstmCellDesc& desc, const LstmCellWeights& weights = {},
                                 const Options& options = {}) noexcept;

  // sums is [batch, 4, hidden], and the others are [batch, hidden]. c may be previous_c.
  Status run(std::span<const float> sums, std::span<const float> previous_c, std::span<float> c,
             std::span<float> h) const noexcept;
  // The step that has no previous c.
  Status run_first(std::span<const float> sums, std::span<float> c,
                   std::span<float> h) const noexcept;
};

struct GruCellDesc {
  std::int64_t hidden_size = 0;
  CellActivations activations = {};
};

// sums is [batch, 3, hidden] in the order u, r, n, where u = 1 - z. The other buffers are
// [batch, hidden], and the output may be previous_h.
class TURNPIKE_API GruCell : public Plan {
 public:
  using Plan::Plan;
  static Result<GruCell> create(const GruCellDesc& desc, const Options& options = {}) noexcept;

  // out = gate(s_r) * previous_h
  Status run_reset(std::span<const float> sums, std::span<const float> previous_h,
                   std::span<float> out) const noexcept;
  // h = u * candidate(s_n) + (1 - u) * previous_h, where u = gate(s_u)
  Status run(std::span<const float> sums, std::span<const float> previous_h,
             std::span<float> h) const noexcept;
  // h = u * candidate(s_n)
  Status run_first(std::span<const float> sums, std::span<float> h) const noexcept;
};

}  // namespace turnpike
