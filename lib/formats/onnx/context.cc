#include "formats/onnx/context.h"

#include "formats/onnx/messages.h"
#include "runtime/budget.h"

namespace turnpike::detail::formats::onnx {

Tensor Context::dense(const TensorProto& tensor) {
  const std::size_t size = bytes_of(tensor.type);
  const std::uint64_t bytes = size * std::uint64_t(tensors::checked_count_of(tensor.shape));
  std::string copy;
  if (tensor.is_external) {
    copy = external_.read(tensor, bytes);
  } else if (!tensor.raw) {
    copy = typed_as_raw(tensor, size);
  }
  const std::string_view raw = tensor.raw && !tensor.is_external ? *tensor.raw : copy;
  if (raw.size() != bytes) {
    fail(ErrorCode::invalid_argument, {"got ", raw.size(), " bytes of values, expected ", bytes,
                                       " for the shape ", tensors::to_text(tensor.shape).c_str()});
  }
  Budget::allow_weights(tensors::count_of(tensor.shape));
  return builder.constant(holder_of(tensor.type), tensor.shape, decode(raw, tensor.type));
}

Value Context::constant(const TensorProto& tensor) {
  if (tensor.sparse.empty()) return {dense(tensor), tensor.type};
  const Tensor values = dense(tensor.sparse[0]);
  const Tensor indices = dense(tensor.sparse[1]);
  const Tensor zeros = expand(like(values, 0), tensor.shape);
  if (indices.rank() != 1) return {scatter(zeros, indices, values), tensor.type};
  const Tensor flat =
      scatter(reshape(zeros, {zeros.count()}), reshape(indices, {indices.count(), 1}), values);
  return {reshape(flat, tensor.shape), tensor.type};
}

void Context::require_known(Tensor x, std::string_view what) const {
  if (x.is_constant()) return;
  const auto& nodes = builder.graph.nodes;
  std::vector<bool> is_read(nodes.size());
  is_read[x.number] = true;
  for (int i = x.number; i >= 0; --i) {
    if (!is_read[i]) continue;
    for (const int source : nodes[i].from) is_read[source] = true;
  }
  std::string names;
  Index count = 0;
  for (const auto& [number, name] : inputs_) {
    if (!is_read[number] || nodes[number].as<tensors::Input>() == nullptr) continue;
    if (++count <= 2) names += (count == 1 ? "" : ", ") + in_quotes(name);
  }
  if (count > 2) names += " and " + std::to_string(count - 2) + " more";
  fail(ErrorCode::unsupported,
       {what, " must be known at load time, but depends on the input", count == 1 ? " " : "s ",
        names.c_str(), ", which can be fixed as ", count == 1 ? "a constant" : "constants"});
}

}  // namespace turnpike::detail::formats::onnx
