#include "graph/op_names.h"

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <unordered_set>

namespace omc::graph {

std::map<std::string, std::string> names_that_give_way(const Graph& graph) {
  std::unordered_set<std::string_view> taken;
  for (const TensorId input : graph.inputs) taken.insert(graph.tensors[input].name);
  std::map<std::string, std::string> names;
  for (const Node& node : graph.nodes) {
    if (taken.contains(node.name)) names.try_emplace(node.name);
  }
  if (names.empty()) return names;

  for (const Node& node : graph.nodes) taken.insert(node.name);
  for (const auto& constant : graph.constants) taken.insert(graph.tensors[constant.tensor].name);
  for (auto& [node, op] : names) {
    op = node;
    for (uint32_t suffix = 1; taken.contains(op); ++suffix) op = fmt::format("{}_{}", node, suffix);
    taken.insert(op);
  }
  return names;
}

}  // namespace omc::graph
