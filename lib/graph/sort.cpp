// Of cycles that share nodes only one is reported. The nodes of a branch end up side by side, just before their choice.
#include "graph/sort.h"

#include <algorithm>

#include "graph/branches.h"
#include "graph/collectives.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using Producers = IdVector<TensorId, NodeId>;

// Why a node follows another. A control edge has neither of the two.
struct Cause {
  TensorId reads;
  std::string_view group;  // both are collectives of it
};

class Edges {
 public:
  Edges(const Graph& graph, const Nesting& nesting)
      : graph_(graph), nesting_(nesting), producer_(producers(graph)), collectives_(graph) {}

  // Calls `visit(predecessor, cause)`.
  template <typename Visit>
  void for_each_predecessor(NodeId id, Visit visit) const {
    for (const CollectiveOrder::Edge& edge : collectives_.into(id)) visit(edge.earlier, Cause{.group = edge.group});
    for (const TensorId input : graph_.nodes[id].inputs) {
      if (input && producer_[input]) visit(producer_[input], Cause{.reads = input});
    }
    for (const NodeId before : graph_.nodes[id].after) visit(before, Cause());
    for (const BranchId branch : graph_.nodes[id].branches) {
      for (const NodeId inner : nesting_.nodes_in(branch)) visit(inner, Cause());
    }
  }

 private:
  const Graph& graph_;
  const Nesting& nesting_;
  const Producers producer_;
  const CollectiveOrder collectives_;
};

struct Step {
  NodeId node;
  Cause cause;  // of its following the next step's node
};

std::string in_words(const Graph& graph, const Cause& cause) {
  if (cause.reads) return fmt::format("reads {} from", quote(graph.tensors[cause.reads].name));
  if (cause.group.empty()) return "runs after";
  return fmt::format("is a collective of group {}, which run in the order of the file, and so it follows",
                     quote(cause.group));
}

void report_cycle(const Graph& graph, const std::vector<Step>& cycle, Problems& problems) {
  std::string text = "it depends on itself; break this cycle:";
  for (size_t at = 0; at < cycle.size(); ++at) {
    const Step& step = cycle[at];
    text += fmt::format("\n{} {} {}", quote(graph.nodes[step.node].name), in_words(graph, step.cause),
                        quote(graph.nodes[cycle[(at + 1) % cycle.size()].node].name));
  }
  problems.in_node(cycle[0].node, graph.nodes[cycle[0].node], text);
}

// Every stuck node waits for a stuck node, so a walk backwards ends on itself or on an earlier walk.
void report_cycles(const Graph& graph, const Edges& edges, const IdVector<NodeId, uint32_t>& waiting_for,
                   Problems& problems) {
  IdVector<NodeId, bool> seen(graph.nodes.size());
  for (const NodeId start : graph.nodes.ids()) {
    std::vector<Step> walk;
    NodeId at = start;
    while (waiting_for[at] != 0 && !seen[at]) {
      seen[at] = true;
      Step& step = walk.emplace_back(Step{at});
      edges.for_each_predecessor(step.node, [&](NodeId before, const Cause& cause) {
        if (waiting_for[before] == 0) return;
        at = before;
        step.cause = cause;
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
  IdVector<TensorId, TensorId> old_id;
  IdVector<TensorId, TensorId> new_id(graph.tensors.size());
  const auto renumber = [&](TensorId& id) {
    if (!id) return;
    if (!new_id[id]) new_id[id] = old_id.add(id);
    id = new_id[id];
  };
  for (TensorId& input : graph.inputs) renumber(input);
  for (Constant& constant : graph.constants) renumber(constant.tensor);
  for (Node& node : graph.nodes) {
    for (TensorId& input : node.inputs) renumber(input);
    for (TensorId& output : node.outputs) renumber(output);
  }
  for (TensorId& output : graph.outputs) renumber(output);
  if (old_id.size() == graph.tensors.size() && std::is_sorted(old_id.begin(), old_id.end())) return;
  IdVector<TensorId, Tensor> tensors;
  tensors.reserve(old_id.size());
  for (const TensorId id : old_id) tensors.add(std::move(graph.tensors[id]));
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

IdVector<TensorId, bool> read_tensors(const Graph& graph) {
  IdVector<TensorId, bool> is_read(graph.tensors.size());
  for (const TensorId output : graph.outputs) is_read[output] = true;
  for (const Node& node : graph.nodes) {
    for (const TensorId input : node.inputs) {
      if (input) is_read[input] = true;
    }
  }
  return is_read;
}

std::vector<NodeId> dependency_order(const Graph& graph, Problems& problems) {
  const Nesting nesting(graph);
  const Edges edges(graph, nesting);
  Sorted result = sort_nodes(graph, [&](NodeId id, const auto& visit) {
    edges.for_each_predecessor(id, [&](NodeId before, const Cause& /*cause*/) { visit(before); });
  });
  if (result.order.size() < graph.nodes.size()) report_cycles(graph, edges, result.waiting_for, problems);
  return nesting.grouped(std::move(result.order));
}

Graph renumbered(Graph graph, const std::vector<NodeId>& order) {
  renumber_nodes(graph, order);
  renumber_tensors(graph);
  return graph;
}

Graph sorted(Graph graph, std::string_view file, Diagnostics& diagnostics) {
  Problems problems(file, diagnostics);
  const std::vector<NodeId> order = dependency_order(graph, problems);
  diagnostics.throw_errors();
  return renumbered(std::move(graph), order);
}

}  // namespace omc::graph
