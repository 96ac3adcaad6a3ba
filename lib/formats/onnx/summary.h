// What a file says about itself.
#pragma once

#include "formats/onnx/proto.h"

namespace turnpike::detail::formats::onnx {

// It fails on an input or an output that no buffer can stand for.
NetworkInfo summarize(const ModelProto& model);

}  // namespace turnpike::detail::formats::onnx
