// Runs the file of an ONNX case in ONNX Runtime.
#pragma once

#include <functional>
#include <map>

#include "bench/network_case.h"

namespace bench::onnx {

// The sizes of open axes, by their names.
using Axes = std::map<std::string, std::int64_t>;

struct SessionWay {
  int threads = 1;
  // The highest level converts convolutions to a blocked layout and back, which may or may not pay.
  bool blocked = true;
  // With these fixed, more of the graph folds.
  Axes axes = {};
  bool arena = true;
  // Whether to use IoBinding, or to pass each call's tensors to Run.
  bool bound = true;
  bool flushes_subnormals = false;

  [[nodiscard]] std::string name() const;
};

// Those that the file names, at the case's sizes. No option fixes the others, nor an input's value.
Axes named_axes(const NetworkCase& c);

// Makes a session with the default way, and returns the seconds that this took. They leave out what
// a process pays only once, such as registering the operators.
double seconds_to_open(const NetworkCase& c);

// Each use runs the case's next call, and the first again after the last. Carried values start at
// zero.
std::function<void()> session_call(NetworkCase& c, const SessionWay& way);

}  // namespace bench::onnx
