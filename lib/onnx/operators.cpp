#include "onnx/operators.h"

#include "onnx/libonnx.h"

namespace omc::onnx_import {
namespace {

// "5 nodes ('a', 'b', 'c', and 2 more)".
std::string list_nodes(const std::vector<std::string>& names) {
  return fmt::format("{} ({})", count_of(names.size(), "node"), list_names(names, 3));
}

Operator look_up(const Node& node, int64_t opset) {
  const bool standard = node.domain.empty();
  if (standard && node.op == "SequenceMap") {
    fail("omc does not unroll this operator; write it as a Loop, or end the model before this node with --out_nodes");
  }
  Operator op{.rule = find_standard_rule(node.domain, node.op),
              .container_op = standard ? find_container_op(node.op) : nullptr};
  if (op.rule != nullptr || op.container_op != nullptr || (standard && node.op == "If")) {
    op.signature = find_signature(node.domain, node.op, opset);
  }
  op.obsolete = standard && opset < kOldestOpset && libonnx::changed_between(node.op, opset, kOldestOpset);
  return op.signature ? op : Operator{.rule = find_runtime_rule(node.domain, node.op)};
}

}  // namespace

const Operator& Operators::find(const Node& node, int64_t opset) {
  auto found = known_.find(std::tie(node.domain, node.op, opset));
  if (found == known_.end())
    found = known_.emplace(std::tuple(node.domain, node.op, opset), look_up(node, opset)).first;
  return found->second;
}

void Operators::note_unknown(const Node& node, const std::string& name) {
  unknown_[{node.domain, node.op}].push_back(name);
}

void Operators::report(bool stored_shapes_hold, std::span<const std::string_view> plugin_ops,
                       graph::Problems& problems) const {
  if (!obsolete_.empty()) {
    problems.in_file(
        fmt::format("omc does not support the operators of {} in their form before opset {}; convert the "
                    "model with onnx.version_converter",
                    list_nodes(obsolete_), kOldestOpset));
  }
  for (const auto& [key, nodes] : unknown_) {
    const auto& [domain, op] = key;
    const bool newer = domain.empty() && find_standard_rule("", op) != nullptr;
    problems.in_file(fmt::format(
        "unknown operator {} of domain {}{}, in {}; give its output shapes with --op_plugin, {}{}", quote(op),
        quote(domain.empty() ? "ai.onnx" : domain), newer ? " (it is newer than the model's opset)" : "",
        list_nodes(nodes),
        stored_shapes_hold ? "or store them, all static, in the model's value_info"
                           : "since --input_shape changes a fixed dim and so voids the shapes stored in the model",
        did_you_mean(op, plugin_ops)));
  }
}

}  // namespace omc::onnx_import
