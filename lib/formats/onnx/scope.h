// The names of one graph: the model's own, or a branch of an If.
#pragma once

#include <unordered_map>

#include "formats/onnx/context.h"

namespace turnpike::detail::formats::onnx {

class Scope {
 public:
  // Where a value comes from: a node, an initializer, or else the caller.
  struct Source {
    Scope* scope;
    const NodeProto* node = nullptr;
    const TensorProto* initializer = nullptr;
    std::optional<Value> value = {};  // once it has been translated
  };
  enum class Progress : char { waiting, started, done };

  // A branch also sees the names of the graphs around it.
  Scope(const GraphProto& graph, Scope* outer);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // Null if nothing has that name.
  Source* find(std::string_view name);
  Progress& progress(const NodeProto& node) { return progress_[&node - graph_.nodes.data()]; }

  // The nodes that the outputs need, in the file's order, but for those that only branches need.
  // It fails if any has an operator that is not supported.
  std::vector<const NodeProto*> needed_nodes(bool has_functions);

 private:
  const GraphProto& graph_;
  Scope* outer_;
  std::unordered_map<std::string_view, Source> sources_;
  std::vector<Progress> progress_;
};

}  // namespace turnpike::detail::formats::onnx
