// The peers of a build that has none.
#include "bench/problem.h"

std::vector<bench::Peer> bench::peers() { return {}; }
