#include <algorithm>
#include <map>

#include "graph/branches.h"
#include "graph/edits.h"
#include "graph/opaque.h"
#include "graph/sort.h"
#include "passes/passes.h"

namespace omc::passes {
namespace {

using graph::NodeId;
using graph::TensorId;

// Where a tensor lies in one of the graph's buffers, and the node that put its value there.
struct Span {
  program::BufferId buffer;
  uint64_t begin = 0;
  uint64_t end = 0;
  NodeId made_by;
};

// A view has the place and the maker of the tensor below it.
IdVector<TensorId, Span> find_spans(const graph::Graph& graph) {
  IdVector<TensorId, Span> spans(graph.tensors.size());
  for (const NodeId id : graph.nodes.ids()) {
    const graph::Node& node = graph.nodes[id];
    for (const TensorId output : node.outputs) {
      const graph::Tensor& tensor = graph.tensors[output];
      Span& span = spans[output];
      if (tensor.placement) {
        span = {tensor.placement->buffer, tensor.placement->offset, 0, id};
      } else if (node.view) {
        span = spans[node.inputs[0]];
        span.begin += node.view_offset;
      }
      span.end = span.begin + tensor.type.bytes();
    }
  }
  return spans;
}

}  // namespace

std::set<TensorId> aliased_tensors(const graph::Graph& graph) {
  std::set<TensorId> found;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (const graph::PortPair pair : node->alias) found.insert(node->inputs[pair.input]);
    if (node->view && !node->opaque && found.contains(node->outputs[0])) found.insert(node->inputs[0]);
  }
  for (const graph::Node& node : graph.nodes) {
    if (node.view && !node.opaque && found.contains(node.inputs[0])) found.insert(node.outputs[0]);
  }
  return found;
}

TensorId add_output_copy(graph::Graph& graph, TensorId output, graph::BranchId branch) {
  const TensorId copy = graph::add_copy(graph, graph.tensors[output].name + "_copy", output, branch);
  std::swap(graph.tensors[output].name, graph.tensors[copy].name);
  return copy;
}

graph::Graph with_safe_overwrites(graph::Graph graph) {
  const IdVector<TensorId, Span> spans = find_spans(graph);
  std::map<program::BufferId, std::vector<Span>> overwrites;
  for (const graph::Node& node : graph.nodes) {
    if (!node.opaque || node.view) continue;
    for (const om::PortPair& pair : node.opaque->op.in_place) {
      overwrites[spans[node.outputs[pair.output]].buffer].push_back(spans[node.outputs[pair.output]]);
    }
  }
  const auto overwriters_of = [&](TensorId tensor) {
    std::vector<NodeId> found;
    const Span& span = spans[tensor];
    const auto candidates = span.buffer ? overwrites.find(span.buffer) : overwrites.end();
    if (candidates == overwrites.end()) return found;
    for (const Span& other : candidates->second) {
      if (span.made_by < other.made_by && span.begin < other.end && other.begin < span.end)
        found.push_back(other.made_by);
    }
    return found;
  };
  // A reader that overwrites the bytes itself comes before the other overwriters, which read its result.
  const auto read_in_time = [&](NodeId reader, const std::vector<NodeId>& overwriters) {
    if (std::find(overwriters.begin(), overwriters.end(), reader) != overwriters.end()) return;
    for (const NodeId overwriter : overwriters) graph.nodes[overwriter].after.push_back(reader);
  };

  for (const NodeId reader : graph.nodes.ids()) {
    if (graph.nodes[reader].view) continue;
    const std::span inputs(graph.nodes[reader].inputs);
    for (const TensorId input : graph.nodes[reader].chooses() ? inputs.first(1) : inputs) {
      if (input) read_in_time(reader, overwriters_of(input));
    }
  }
  // What leaves the graph or a branch is read only at its end, so it is copied before it is overwritten.
  std::map<std::pair<TensorId, graph::BranchId>, TensorId> copies;
  const auto kept_to_end = [&](TensorId output, graph::BranchId branch) {
    const std::vector<NodeId> overwriters = overwriters_of(output);
    if (overwriters.empty()) return output;
    const auto [copy, is_new] = copies.try_emplace({output, branch});
    if (is_new) {
      copy->second = add_output_copy(graph, output, branch);
      read_in_time(NodeId(graph.nodes.size() - 1), overwriters);
    }
    return copy->second;
  };
  for (const NodeId id : graph.nodes.ids()) {
    for (size_t at = 1; graph.nodes[id].chooses() && at < graph.nodes[id].inputs.size(); ++at) {
      const graph::Node& choice = graph.nodes[id];
      const TensorId result = kept_to_end(choice.inputs[at], choice.branches[(at - 1) / choice.outputs.size()]);
      graph.nodes[id].inputs[at] = result;
    }
  }
  for (TensorId& output : graph.outputs) output = kept_to_end(output, {});
  graph::lift_orders_out_of_branches(graph);
  return graph;
}

}  // namespace omc::passes
