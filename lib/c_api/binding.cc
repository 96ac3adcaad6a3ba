#include "c_api/binding.h"

namespace turnpike::detail {

static_assert(sizeof(turnpike_error::message) == Status::max_message_length + 1);

turnpike_code report(const Status& status, turnpike_error* to) noexcept {
  const auto code = static_cast<turnpike_code>(status.code());
  if (to != nullptr) {
    to->code = code;
    std::memcpy(to->message, status.message(), std::strlen(status.message()) + 1);
  }
  return code;
}

Status null_pointer(const char* name) noexcept {
  return error(ErrorCode::invalid_argument, {name, ": got a null pointer"});
}

Status wrong_plan(const turnpike_plan* plan, const char* function) noexcept {
  if (plan == nullptr) return null_pointer("plan");
  return error(ErrorCode::invalid_argument, {"plan: got \"", turnpike_plan_describe(plan),
                                             "\", which turnpike_", function, " does not take"});
}

Status check_size(const char* name, const void* theirs, size_t first_size,
                  size_t our_size) noexcept {
  // Far more than any struct will grow to: anything larger was never set.
  constexpr size_t kLargest = 4096;
  if (theirs == nullptr) return null_pointer(name);
  size_t size = 0;
  std::memcpy(&size, theirs, sizeof size);
  if (size < first_size || size > kLargest || size % alignof(size_t) != 0) {
    return error(ErrorCode::invalid_argument, {name, ".struct_size: got ", size,
                                               ", expected the size of the struct, ", our_size});
  }
  return {};
}

void read_struct(const char* name, const void* theirs, void* ours, size_t first_size,
                 size_t our_size) {
  if (const Status status = check_size(name, theirs, first_size, our_size); !status)
    throw Failure(status);
  size_t their_size = 0;
  std::memcpy(&their_size, theirs, sizeof their_size);
  const size_t common = std::min(their_size, our_size);
  std::memcpy(ours, theirs, common);
  const auto* bytes = static_cast<const char*>(theirs);
  if (std::any_of(bytes + common, bytes + their_size, [](char byte) { return byte != 0; })) {
    fail(ErrorCode::unsupported,
         {name, ": it sets a field that Turnpike ", version(), " does not have"});
  }
}

Activation from_c(const turnpike_activation& activation, const Activation& standard) {
  require(activation.kind >= 0 && activation.kind <= TURNPIKE_ACTIVATION_SELU,
          {"activation.kind: got ", activation.kind, ", expected a TURNPIKE_ACTIVATION value"});
  require(activation.parameters >= 0 && activation.parameters <= 2,
          {"activation.parameters: got ", activation.parameters, ", expected 0, 1 or 2"});
  require((activation.parameters >= 1 || activation.alpha == 0) &&
              (activation.parameters == 2 || activation.beta == 0),
          {"activation.parameters: got ", activation.parameters,
           ", expected it to count the alpha and beta that are set"});
  Activation result = activation.kind == TURNPIKE_ACTIVATION_DEFAULT
                          ? standard
                          : Activation{as<ActivationKind>(activation.kind - 1)};
  if (activation.parameters >= 1) result.alpha = activation.alpha;
  if (activation.parameters == 2) result.beta = activation.beta;
  return result;
}

CellActivations from_c(const turnpike_cell_activations& activations) {
  const CellActivations standard;
  return {from_c(activations.gate, standard.gate),
          from_c(activations.candidate, standard.candidate),
          from_c(activations.output, standard.output)};
}

Options from_c(const turnpike_options* options) {
  if (options == nullptr) return {};
  const turnpike_options o = read("options", options);
  require(o.max_isa >= 0 && o.max_isa <= TURNPIKE_ISA_NEON,
          {"max_isa: got ", o.max_isa, ", expected a TURNPIKE_ISA value"});
  Options result = {as<Backend>(o.backend), {}, {o.parallel_for, o.context, o.threads}};
  if (o.max_isa != TURNPIKE_ISA_ANY) result.max_isa = as<Isa>(o.max_isa - 1);
  return result;
}

std::filesystem::path path_from_utf8(const char* text) {
  try {
    return std::u8string(text, text + std::strlen(text));
  } catch (const std::system_error&) {
    // Only where paths are converted, as on Windows. Elsewhere any bytes can name a file.
    fail(ErrorCode::invalid_argument, {"path: got text that is not UTF-8"});
  }
}

}  // namespace turnpike::detail
