#include "bench/peers/peers.h"

std::vector<bench::Peer> bench::peers() {
  return {onednn_peer(), onnxruntime_peer(), eigen_peer()};
}
