// What a layer of a network found wrong in its data. It goes on without a stray access, and the
// run fails at its end.
#pragma once

#include "runtime/layer.h"

namespace turnpike::detail {

// It is the state of such a layer's Call.
struct Fault {
  const Layer* layer = nullptr;  // the first that found one
  const char* what = nullptr;
  Index value = 0;
  Index least = 0;  // the right values; there are none if `most` is below this
  Index most = 0;

  TURNPIKE_COLD void report(const Call& call) const {
    Fault& first = *reinterpret_cast<Fault*>(call.state);
    if (first.layer == nullptr) first = *this;
  }
};

}  // namespace turnpike::detail
