// The peers of a build that has none.
#include "bench/peers/peers.h"

std::vector<bench::Peer> bench::peers() { return {}; }
