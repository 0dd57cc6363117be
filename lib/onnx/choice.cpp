#include "onnx/choice.h"

#include <algorithm>

#include "graph/branches.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

// Whatever is added while it lives runs in a new branch.
class InBranch {
 public:
  explicit InBranch(Builder& builder)
      : builder_(builder), outer_(std::exchange(builder.branch, graph::BranchId(builder.branch_count++))) {}
  InBranch(const InBranch&) = delete;
  InBranch& operator=(const InBranch&) = delete;
  ~InBranch() { builder_.branch = outer_; }

 private:
  Builder& builder_;
  graph::BranchId outer_;
};

TensorType common_type(const Value& if_true, const Value& if_false, const std::string& output) {
  if (if_true.kind != Value::Kind::Tensor || if_false.kind != Value::Kind::Tensor) {
    fail(
        "its condition is known only at run time, so its output {} must be a tensor, and not a sequence or an optional",
        quote(output));
  }
  if (if_true.type.dtype != if_false.type.dtype || if_true.type.shape != if_false.type.shape) {
    fail(
        "its condition is known only at run time, so both branches must give the same types, but its output {} is {} "
        "in one and {} in the other; make the condition a constant, or end the model before it with --out_nodes",
        quote(output), to_string(if_true.type), to_string(if_false.type));
  }
  return {if_true.type.dtype, if_true.type.shape};
}

}  // namespace

ValueIds add_run_time_if(Builder& builder, const Step& step, const ImportBranch& import_branch) {
  graph::Node node;
  ValueIds inputs{step.inputs[0]};
  for (const char* attribute : {"then_branch", "else_branch"}) {
    const InBranch inside(builder);
    const std::string name =
        fmt::format("{}/{}/", step.name.text, graph::branch_name(graph::kIf, node.branches.size()));
    node.branches.push_back(builder.branch);
    const ValueIds results = import_branch(attribute, name);
    inputs.insert(inputs.end(), results.begin(), results.end());
  }
  if (std::ranges::any_of(inputs, [&](ValueId id) { return builder[id].kind == Value::Kind::Failed; })) return {};
  Types types;
  const size_t count = step.outputs.size();
  for (size_t at = 0; at < count; ++at)
    types.push_back(common_type(builder[inputs[1 + at]], builder[inputs[1 + count + at]], step.outputs[at].text));
  return builder.add_node(step, std::move(node), std::move(inputs), std::move(types));
}

}  // namespace omc::onnx_import
