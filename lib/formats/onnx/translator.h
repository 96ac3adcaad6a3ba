// Walks a model's graph, and hands each node that is needed to its operator's translation.
#pragma once

#include <deque>

#include "formats/onnx/operators.h"
#include "formats/onnx/scope.h"

namespace turnpike::detail::formats::onnx {

// It keeps its own stack, so that no file can exhaust the thread's.
class Translator {
 public:
  // Fails on operators that are not supported, which needs no shapes.
  explicit Translator(const ModelProto& model);

  // Takes a tensor for each input that has no initializer, and gives one for each output. Call it
  // once.
  std::vector<Tensor> translate(Context& context, std::span<const Tensor> inputs);

 private:
  struct Task {
    Scope* scope;
    const NodeProto* node;
    // Of an If, once its condition is known.
    const GraphProto* branch = nullptr;
    Scope* branch_scope = nullptr;
  };

  Scope& open(const GraphProto& graph, Scope* outer);
  bool wait_for(Scope& scope, std::string_view name);
  const Value& value_of(Scope& scope, std::string_view name);
  void advance(Task task);
  void enter_branch(const Node& n);
  void leave_branch(const Task& task);
  static void finish(const Task& task, const Results& results);

  const ModelProto& model_;
  std::vector<const ValueInfoProto*> inputs_;
  std::deque<Scope> scopes_;
  std::vector<Task> tasks_;  // the last is next
  Context* context_ = nullptr;
};

}  // namespace turnpike::detail::formats::onnx
