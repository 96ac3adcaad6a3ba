// The C API of formulas and their builder.
#include "c_api/binding.h"

using namespace turnpike;
using namespace turnpike::detail;

struct turnpike_formula_builder {
  FormulaBuilder value;
  std::vector<Term> terms;  // term n is terms[n - 1]
  Status mistake;           // the first

  [[nodiscard]] const Term& term(turnpike_term number) const {
    require(
        number >= 1 && number <= terms.size(),
        {"term: got ", number, ", expected one that this builder gave, from 1 to ", terms.size()});
    return terms[number - 1];
  }
};

namespace {

// Keeps the term that make() returns, or its mistake.
template <typename Make>
turnpike_term add_term(turnpike_formula_builder* builder, const Make& make) noexcept {
  if (builder == nullptr || !builder->mistake) return 0;
  builder->mistake =
      guarded<bool>([&] {
        if (const Status status = builder->terms.emplace_back(make()).status(); !status)
          throw Failure(status);
        return true;
      }).error();
  return builder->mistake ? builder->terms.size() : 0;
}

void require_list(const char* name, const void* list, size_t count) {
  if (list == nullptr && count != 0) throw Failure(null_pointer(name));
}

// A list that is too long is refused before it is read.
template <typename T, typename Entry>
Status spans_from_c(const char* name, const Entry* entries, size_t count, std::span<T>* spans) {
  if (count > Formula::max_operands) {
    return error(ErrorCode::invalid_argument,
                 {name, ": got ", count, " buffers, expected fewer than ", Formula::max_operands});
  }
  if (entries == nullptr && count != 0) return null_pointer(name);
  for (size_t i = 0; i < count; ++i) spans[i] = {entries[i].data, entries[i].count};
  return {};
}

}  // namespace

turnpike_code turnpike_formula_builder_create(turnpike_formula_builder** builder,
                                              turnpike_error* error) {
  if (builder == nullptr) return report(null_pointer("builder"), error);
  *builder = new (std::nothrow) turnpike_formula_builder;
  return report(*builder == nullptr ? Status(ErrorCode::out_of_memory, "out of memory") : Status(),
                error);
}

void turnpike_formula_builder_destroy(turnpike_formula_builder* builder) { delete builder; }

turnpike_term turnpike_formula_input(turnpike_formula_builder* builder, const int64_t* shape,
                                     size_t rank) {
  return add_term(builder, [&] {
    require_list("shape", shape, rank);
    return builder->value.input({shape, rank});
  });
}

turnpike_term turnpike_formula_constant(turnpike_formula_builder* builder, float value) {
  return add_term(builder, [&] { return FormulaBuilder::constant(value); });
}

turnpike_term turnpike_formula_apply(turnpike_formula_builder* builder, int32_t op,
                                     const turnpike_term* terms, size_t terms_count) {
  return add_term(builder, [&] {
    Term operands[3];
    require(terms_count <= std::size(operands),
            {"terms: got ", terms_count, ", expected 1, 2 or 3"});
    require_list("terms", terms, terms_count);
    for (size_t i = 0; i < terms_count; ++i) operands[i] = builder->term(terms[i]);
    return FormulaBuilder::apply(as<FormulaOp>(op), {operands, terms_count});
  });
}

turnpike_term turnpike_formula_activate(turnpike_formula_builder* builder,
                                        const turnpike_activation* activation, turnpike_term term) {
  return add_term(builder, [&] {
    require_list("activation", activation, 1);
    return FormulaBuilder::activate(from_c(*activation, {}), builder->term(term));
  });
}

void turnpike_formula_result(turnpike_formula_builder* builder, turnpike_term term) {
  if (builder == nullptr || !builder->mistake) return;
  builder->mistake = guarded<bool>([&] {
                       builder->value.result(builder->term(term));
                       return true;
                     }).error();
}

turnpike_code turnpike_formula_create(const turnpike_formula_builder* builder,
                                      const turnpike_options* options, turnpike_plan** plan,
                                      turnpike_error* error) {
  return create(plan, options, error, [&](const Options& o) -> Result<Formula> {
    if (builder == nullptr) return null_pointer("builder");
    if (!builder->mistake) return builder->mistake;
    return Formula::create(builder->value, o);
  });
}

turnpike_code turnpike_formula_get_shape(const turnpike_plan* plan, turnpike_formula_shape* shape,
                                         turnpike_error* error) {
  return with<Formula>(plan, "formula_get_shape", error, [&](const Formula& op) {
    return write("shape", shape, {0, op.shape().size(), op.shape().data(), op.size()});
  });
}

turnpike_code turnpike_formula_run(const turnpike_plan* plan, const turnpike_tensor* inputs,
                                   size_t inputs_count, const turnpike_output_tensor* outputs,
                                   size_t outputs_count, turnpike_error* error) {
  return with<Formula>(plan, "formula_run", error, [&](const Formula& op) {
    std::span<const float> in[Formula::max_operands];
    std::span<float> out[Formula::max_operands];
    if (const Status status = spans_from_c("inputs", inputs, inputs_count, in); !status)
      return status;
    if (const Status status = spans_from_c("outputs", outputs, outputs_count, out); !status)
      return status;
    return op.run(std::span(in, inputs_count), std::span(out, outputs_count));
  });
}
