// Kahn's algorithm, always taking the ready node that comes first in the file, so a sorted graph stays as it is.
// O((nodes + edges) log nodes), and linear for a sorted graph. Of cycles that share nodes only one is reported.
// The nodes of a branch end up side by side, just before their choice.
#include "graph/sort.h"

#include <algorithm>
#include <queue>

#include "graph/branches.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using Producers = IdVector<TensorId, NodeId>;

// Calls `visit(predecessor, tensor)`; the tensor is none for a control edge.
template <typename Visit>
void for_each_predecessor(const Node& node, const Producers& producer, const Nesting& nesting, Visit visit) {
  for (const TensorId input : node.inputs) {
    if (input && producer[input]) visit(producer[input], input);
  }
  for (const NodeId before : node.after) visit(before, TensorId());
  for (const BranchId branch : node.branches) {
    for (const NodeId inner : nesting.nodes_in(branch)) visit(inner, TensorId());
  }
}

struct Step {
  NodeId node;
  TensorId reads;  // from the next step's node
};

void report_cycle(const Graph& graph, const std::vector<Step>& cycle, Problems& problems) {
  std::string text = "it depends on itself; break this cycle:";
  for (size_t at = 0; at < cycle.size(); ++at) {
    const Step& step = cycle[at];
    text += fmt::format("\n{} {} {}", quote(graph.nodes[step.node].name),
                        step.reads ? "reads " + quote(graph.tensors[step.reads].name) + " from" : "runs after",
                        quote(graph.nodes[cycle[(at + 1) % cycle.size()].node].name));
  }
  problems.in_node(cycle[0].node, graph.nodes[cycle[0].node], text);
}

// Every stuck node waits for a stuck node, so a walk backwards ends on itself or on an earlier walk.
void report_cycles(const Graph& graph, const Producers& producer, const IdVector<NodeId, uint32_t>& waiting_for,
                   Problems& problems) {
  const Nesting nesting(graph);
  IdVector<NodeId, bool> seen(graph.nodes.size());
  for (const NodeId start : graph.nodes.ids()) {
    std::vector<Step> walk;
    NodeId at = start;
    while (waiting_for[at] != 0 && !seen[at]) {
      seen[at] = true;
      Step& step = walk.emplace_back(Step{at});
      for_each_predecessor(graph.nodes[step.node], producer, nesting, [&](NodeId before, TensorId tensor) {
        if (waiting_for[before] == 0) return;
        at = before;
        step.reads = tensor;
      });
    }
    const auto first = std::find_if(walk.begin(), walk.end(), [&](const Step& step) { return step.node == at; });
    if (first != walk.end()) report_cycle(graph, {first, walk.end()}, problems);
  }
}

void renumber_nodes(Graph& graph, const std::vector<NodeId>& order) {
  if (std::is_sorted(order.begin(), order.end())) return;
  IdVector<NodeId, Node> nodes;
  nodes.reserve(order.size());
  IdVector<NodeId, NodeId> new_id(order.size());
  for (const NodeId id : order) {
    for (NodeId& before : graph.nodes[id].after) before = new_id[before];
    new_id[id] = nodes.add(std::move(graph.nodes[id]));
  }
  graph.nodes = std::move(nodes);
}

void renumber_tensors(Graph& graph) {
  IdVector<TensorId, Tensor> tensors;
  tensors.reserve(graph.tensors.size());
  IdVector<TensorId, TensorId> new_id(graph.tensors.size());
  const auto renumber = [&](TensorId& id) {
    if (!id) return;
    if (!new_id[id]) new_id[id] = tensors.add(std::move(graph.tensors[id]));
    id = new_id[id];
  };
  for (TensorId& input : graph.inputs) renumber(input);
  for (Constant& constant : graph.constants) renumber(constant.tensor);
  for (Node& node : graph.nodes) {
    for (TensorId& input : node.inputs) renumber(input);
    for (TensorId& output : node.outputs) renumber(output);
  }
  for (TensorId& output : graph.outputs) renumber(output);
  graph.tensors = std::move(tensors);
}

}  // namespace

Producers producers(const Graph& graph) {
  Producers producer(graph.tensors.size());
  for (const NodeId id : graph.nodes.ids()) {
    for (const TensorId output : graph.nodes[id].outputs) producer[output] = id;
  }
  return producer;
}

std::vector<NodeId> dependency_order(const Graph& graph, Problems& problems) {
  const Producers producer = producers(graph);
  const Nesting nesting(graph);
  IdVector<NodeId, bool> placed(graph.nodes.size());
  IdVector<NodeId, uint32_t> waiting_for(graph.nodes.size());
  IdVector<NodeId, std::vector<NodeId>> waiters(graph.nodes.size());
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  std::vector<NodeId> order;
  for (const NodeId id : graph.nodes.ids()) {
    for_each_predecessor(graph.nodes[id], producer, nesting, [&](NodeId before, TensorId /*tensor*/) {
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
  if (order.size() < graph.nodes.size()) report_cycles(graph, producer, waiting_for, problems);
  return nesting.grouped(std::move(order));
}

Graph renumbered(Graph graph, const std::vector<NodeId>& order) {
  renumber_nodes(graph, order);
  renumber_tensors(graph);
  return graph;
}

}  // namespace omc::graph
