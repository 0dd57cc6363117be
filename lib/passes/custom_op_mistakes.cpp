// The warnings for a custom operator that was meant to be served, and is not. Its node then compiles as a plain one,
// which would otherwise pass in silence.
#include <algorithm>

#include "passes/custom_ops.h"
#include "support/text.h"

namespace omc::passes {
namespace {

constexpr size_t kNamesShown = 3;

// The names of nodes, by op type.
using NodesByOp = std::map<std::string_view, std::vector<std::string>>;

template <typename Table>
std::vector<std::string_view> keys_of(const Table& table) {
  std::vector<std::string_view> keys;
  for (const auto& entry : table) keys.emplace_back(entry.first);
  return keys;
}

// Why none of the plugin's operators was asked.
std::string why_idle(const std::vector<std::string>& ops, const graph::Graph& graph) {
  if (ops.empty()) return "it registers no operator; host kernels are for `omc replay`";
  std::map<std::string_view, const graph::Node*> first_nodes;
  for (const graph::Node& node : graph.nodes) first_nodes.try_emplace(node.op, &node);
  for (const std::string& op : ops) {
    if (const auto found = first_nodes.find(op); found != first_nodes.end()) {
      return fmt::format("the nodes of {}, such as {}, bring kernels of their own", quote(op),
                         quote(found->second->name));
    }
  }
  const std::vector<std::string_view> used = keys_of(first_nodes);
  for (const std::string& op : ops) {
    const std::string hint = did_you_mean(op, used);
    if (!hint.empty()) return fmt::format("it registers {}, and no node has that op type{}", quote(op), hint);
  }
  return fmt::format("it registers {}, and no node has such an op type", list_names(ops, kNamesShown));
}

}  // namespace

void CustomOps::warn_of_idle_plugins(const graph::Graph& graph) const {
  for (const Path& path : plugins_.paths()) {
    if (serving_.contains(path)) continue;
    std::vector<std::string> ops;
    for (const auto& [type, op] : plugins_.ops()) {
      if (op.plugin == path) ops.push_back(type);
    }
    diagnostics_.warn("the plugin {} serves no node: {}", quote(path.native()), why_idle(ops, graph));
  }
}

void CustomOps::warn_of_unclaimed_ops(const graph::Graph& graph, const std::set<std::string>& claimed_nodes) const {
  NodesByOp unclaimed;
  for (const graph::Node& node : graph.nodes) {
    if (node.dialect != graph::Dialect::CustomOnnx || description::is_linked(graph, node)) continue;
    const auto op = ops_.find(node.op);
    if (op != ops_.end() && (op->second.provider.infers || op->second.provider.declares)) continue;
    if (!claimed_nodes.contains(node.name)) unclaimed[node.op].push_back(node.name);
  }
  const std::vector<std::string_view> offered = keys_of(plugins_.ops());
  for (const auto& [op, nodes] : unclaimed) {
    diagnostics_.warn(
        "the operator {} of {} ({}) is outside the ONNX standard, and no plugin, kernel library or rule claims it, so "
        "it is planned as one vector kernel with a guessed cost{}",
        quote(op), count_of(nodes.size(), "node"), list_names(nodes, kNamesShown), did_you_mean(op, offered));
  }
}

}  // namespace omc::passes
