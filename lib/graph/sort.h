#pragma once

#include <queue>
#include <vector>

#include "graph/graph.h"
#include "graph/problems.h"

namespace omc::graph {

// The node that writes each tensor; none for an input or a constant.
IdVector<TensorId, NodeId> producers(const Graph& graph);
// Whether a node reads each tensor, or it is an output of the graph.
IdVector<TensorId, bool> read_tensors(const Graph& graph);

struct Sorted {
  std::vector<NodeId> order;               // lacks the nodes on and behind a cycle
  IdVector<NodeId, uint32_t> waiting_for;  // above 0 for those
};

// Kahn's algorithm, always taking the ready node with the lowest id, so a sorted graph stays as it is.
// O((nodes + edges) log nodes), and linear for a sorted graph. `for_each_predecessor(id, visit)` gives the edges.
Sorted sort_nodes(const Graph& graph, const auto& for_each_predecessor) {
  IdVector<NodeId, bool> placed(graph.nodes.size());
  IdVector<NodeId, uint32_t> waiting_for(graph.nodes.size());
  IdVector<NodeId, std::vector<NodeId>> waiters(graph.nodes.size());
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  std::vector<NodeId> order;
  for (const NodeId id : graph.nodes.ids()) {
    for_each_predecessor(id, [&](NodeId before) {
      if (placed[before]) return;
      waiters[before].push_back(id);
      ++waiting_for[id];
    });
    if (waiting_for[id] == 0) ready.push(id);
    while (!ready.empty()) {
      const NodeId next = order.emplace_back(ready.top());
      ready.pop();
      placed[next] = true;
      for (const NodeId waiter : waiters[next]) {
        if (--waiting_for[waiter] == 0) ready.push(waiter);
      }
    }
  }
  return {std::move(order), std::move(waiting_for)};
}

// Each node after those it depends on, ties in the order of the file. The collectives of a group keep that order in
// any case. Every cycle is reported whole, and the nodes in or behind one are left out.
std::vector<NodeId> dependency_order(const Graph& graph, Problems& problems);

// The graph with all its nodes in `order`, and its tensors numbered as a description lists them: inputs, constants,
// then the nodes' outputs. So no id betrays where a graph came from.
Graph renumbered(Graph graph, const std::vector<NodeId>& order);
// The graph renumbered in dependency order. Throws the errors of `diagnostics`, to which it adds the cycles.
Graph sorted(Graph graph, std::string_view file, Diagnostics& diagnostics);

}  // namespace omc::graph
