// The libraries that Turnpike is timed against.
#pragma once

#include <cstdio>

#include "bench/problem.h"

namespace bench {

// One way to run a case. `make` can be called many times, and returns nothing if the library
// refuses the case.
struct Way {
  std::string name;
  std::function<Call()> make;
};
using Ways = std::vector<Way>;

// Turns the exception by which a peer refuses a way into a note.
template <typename Refusal>
Ways unless_refused(const char* peer, Ways ways) {
  for (Way& way : ways) {
    way.make = [peer, way]() -> Call {
      try {
        return way.make();
      } catch (const Refusal& refusal) {
        std::fprintf(stderr, "%s (%s) cannot run this case: %s\n", peer, way.name.c_str(),
                     refusal.what());
        return {};
      }
    };
  }
  return ways;
}

struct Peer {
  const char* name;
  std::string version;
  // The fastest of them is timed. There are none if the peer has no such op.
  Ways (*ways)(Problem& problem, int threads);
  // Only a peer that reads ONNX files has this. It leaves out what a process pays once.
  double (*seconds_to_load)(const NetworkCase& c) = nullptr;
};

std::vector<Peer> peers();
Peer onednn_peer();
Peer onnxruntime_peer();
Peer eigen_peer();

}  // namespace bench
