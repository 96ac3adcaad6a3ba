// Each case is several steps of an optimiser: the first axis of `grads` counts them.
#include "cases/case.h"

namespace test {
namespace {

template <typename T>
std::span<const T> part(const std::vector<T>& values, Index step, Index steps) {
  const auto size = static_cast<std::size_t>(std::ssize(values) / steps);
  return std::span(values).subspan(static_cast<std::size_t>(step) * size, size);
}

// With `rows`, the gradient is sparse.
void run_sgd(Case& c) {
  const safetensors::Tensor& gradients = c.input("grads", 2);
  const std::vector<Index>& rows = c.integer_input("rows").integers;
  Floats parameters = c.input("param").floats;
  const auto rate = c.attribute<float>("lr", 1e-3f);
  const Index steps = gradients.shape[0];
  c.attempt([&] {
    const auto plan = c.plan(tp::Sgd::create({gradients.shape.back()}, c.options()));
    for (Index step = 0; step < steps; ++step) {
      const auto gradient = part(gradients.floats, step, steps);
      Case::ok(rows.empty() ? plan.run(rate, gradient, parameters)
                            : plan.run(rate, gradient, part(rows, step, steps), parameters));
    }
    c.expect("param", parameters);
  });
}

void run_adam(Case& c, bool decoupled) {
  const safetensors::Tensor& gradients = c.input("grads", 2);
  Floats parameters = c.input("param").floats;
  const auto rate = c.attribute<float>("lr", 1e-3f);
  tp::AdamDesc desc = {.size = std::ssize(parameters), .decoupled_weight_decay = decoupled};
  std::tie(desc.beta1, desc.beta2) = c.attribute("betas", std::pair(desc.beta1, desc.beta2));
  desc.epsilon = c.attribute("eps", desc.epsilon);
  desc.weight_decay = c.attribute("weight_decay", decoupled ? 0.01 : 0.0);
  desc.amsgrad = c.flag("amsgrad", false);
  Floats first(parameters.size());
  Floats second = first;
  Floats max_second = desc.amsgrad ? first : Floats();
  const Index steps = gradients.shape[0];
  c.attempt([&] {
    const auto plan = c.plan(tp::Adam::create(desc, c.options()));
    for (Index step = 0; step < steps; ++step) {
      Case::ok(plan.run(rate, step + 1, part(gradients.floats, step, steps), parameters,
                        {first, second, max_second}));
    }
    c.expect("param", parameters);
    c.expect("exp_avg", first);
    c.expect("exp_avg_sq", second);
    c.expect("max_exp_avg_sq", max_second);
  });
}

}  // namespace

bool run_training_case(Case& c) {
  if (c.op() == "torch.SGD") {
    run_sgd(c);
  } else if (c.op() == "torch.Adam" || c.op() == "torch.AdamW") {
    run_adam(c, c.op() == "torch.AdamW");
  } else {
    return false;
  }
  return true;
}

}  // namespace test
