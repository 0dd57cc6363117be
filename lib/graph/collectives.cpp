#include "graph/collectives.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "graph/branches.h"
#include "om/hidden_inputs.h"
#include "support/sort_unique.h"

namespace omc::graph {

std::vector<std::string> groups_of(const Node& node, const KernelCall& call) {
  return om::groups_met(call.collective, call.args && om::has_group_context(*call.args), node.attrs);
}

std::vector<std::string> groups_of(const Node& node) {
  std::vector<std::string> groups = groups_of(node, node.call);
  for (const DeclaredLaunch& launch : node.launches) {
    for (std::string& group : groups_of(node, launch.call)) groups.push_back(std::move(group));
  }
  groups.insert(groups.end(), node.model_groups.begin(), node.model_groups.end());
  sort_unique(groups);
  return groups;
}

bool has_collective_launch(const Node& node) {
  return std::any_of(node.launches.begin(), node.launches.end(),
                     [](const DeclaredLaunch& launch) { return !launch.call.collective.empty(); });
}

void hand_group_to_launches(Node& node) {
  if (node.launches.empty()) return;
  const std::string group = std::exchange(node.call.collective, {});
  if (has_collective_launch(node)) return;
  for (DeclaredLaunch& launch : node.launches) launch.call.collective = group;
}

CollectiveOrder::CollectiveOrder(const Graph& graph) {
  const Nesting nesting(graph);
  std::map<NodeId, std::set<std::string>> groups_met;
  for (const NodeId id : graph.nodes.ids()) {
    const std::vector<std::string> groups = groups_of(graph.nodes[id]);
    for (NodeId at = id; at && !groups.empty();) {
      groups_met[at].insert(groups.begin(), groups.end());
      const BranchId branch = graph.nodes[at].branch;
      at = branch ? nesting.choice_of(branch) : NodeId();
    }
  }
  std::map<std::pair<BranchId, std::string_view>, NodeId> last;
  for (const auto& [id, groups] : groups_met) {
    for (const std::string& group : groups) {
      if (const NodeId earlier = std::exchange(last[{graph.nodes[id].branch, group}], id))
        edges_.push_back({earlier, id, group});
    }
  }
}

std::span<const CollectiveOrder::Edge> CollectiveOrder::into(NodeId node) const {
  const auto first = std::partition_point(edges_.begin(), edges_.end(), [&](const Edge& e) { return e.later < node; });
  return {first, std::find_if(first, edges_.end(), [&](const Edge& edge) { return edge.later != node; })};
}

}  // namespace omc::graph
