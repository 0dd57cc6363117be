#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

// A collective is a kernel that meets the other ranks of a group. The ranks must all run a group's collectives in one
// order, or they wait for one another for ever. That order is the order of the nodes, so no step may swap two of them.
namespace omc::graph {

// The groups that one of the node's kernels meets, each once: that of its `collective`, and those whose contexts it
// gets through {hi.hcomK*}.
std::vector<std::string> groups_of(const Node& node, const KernelCall& call);
// The same for all that the node runs.
std::vector<std::string> groups_of(const Node& node);

bool has_collective_launch(const Node& node);
// Launches take the place of a node's own kernel, and so they take its group, unless one of them already names a group.
void hand_group_to_launches(Node& node);

// The order among the collectives of a graph, as edges between the nodes of one branch. Towards the nodes around it, a
// choice stands for all the collectives in its branches.
class CollectiveOrder {
 public:
  struct Edge {
    NodeId earlier;
    NodeId later;
    std::string group;
  };

  explicit CollectiveOrder(const Graph& graph);

  // One for each of the node's groups in which it is not the first.
  std::span<const Edge> into(NodeId node) const;

 private:
  std::vector<Edge> edges_;  // in order of `later`
};

}  // namespace omc::graph
