#include "runtime/backend_rules.h"

namespace turnpike::detail {
namespace {

template <typename Shape>
const char* rule(const Shape& /*shape*/) {
  return nullptr;
}

}  // namespace

const char* reason_for_highway(const AnyShape& shape) {
  return std::visit([](const auto& s) { return rule(s); }, shape);
}

}  // namespace turnpike::detail
