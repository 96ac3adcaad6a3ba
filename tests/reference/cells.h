// The cells on their own.
#pragma once

#include <turnpike/cells.h>

#include <string_view>
#include <utility>

#include "reference/math.h"

namespace reference {

// Returns c and h. An empty previous_c means the first step.
inline std::pair<Doubles, Doubles> lstm_cell(const tp::LstmCellDesc& desc,
                                             std::span<const float> peepholes,
                                             std::span<const float> sums,
                                             std::span<const float> previous_c) {
  constexpr std::string_view kOrders[] = {"gifo", "ifgo", "iofg"};
  const Index n = desc.hidden_size;
  const tp::CellActivations& f = desc.activations;
  Doubles c(sums.size() / 4);
  Doubles h(c.size());
  for (Index i = 0; i < std::ssize(c); ++i) {
    const auto sum = [&](char gate) -> double {
      return sums[(i / n * 4 +
                   static_cast<Index>(kOrders[static_cast<int>(desc.gate_order)].find(gate))) *
                      n +
                  i % n];
    };
    const auto peep = [&](Index j, double cell) {
      return peepholes.empty() ? 0 : peepholes[j * n + i % n] * cell;
    };
    const double old = previous_c.empty() ? 0 : previous_c[i];
    c[i] = activate(f.gate, sum('i') + peep(0, old)) * activate(f.candidate, sum('g'));
    if (!previous_c.empty()) c[i] += activate(f.gate, sum('f') + peep(1, old)) * old;
    h[i] = activate(f.gate, sum('o') + peep(2, c[i])) * activate(f.output, c[i]);
  }
  return {c, h};
}

enum class GruForm { reset, update, first };

inline Doubles gru_cell(const tp::GruCellDesc& desc, GruForm form, std::span<const float> sums,
                        std::span<const float> previous_h) {
  const Index n = desc.hidden_size;
  Doubles out(sums.size() / 3);
  for (Index i = 0; i < std::ssize(out); ++i) {
    const float* s = &sums[i / n * 3 * n + i % n];
    const double u = activate(desc.activations.gate, s[0]);
    out[i] = u * activate(desc.activations.candidate, s[2 * n]);
    if (form == GruForm::update) out[i] += (1 - u) * previous_h[i];
    if (form == GruForm::reset) out[i] = activate(desc.activations.gate, s[n]) * previous_h[i];
  }
  return out;
}

}  // namespace reference
