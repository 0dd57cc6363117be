#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/problems.h"

namespace omc::graph {

// The node that writes each tensor; none for an input or a constant.
IdVector<TensorId, NodeId> producers(const Graph& graph);

// Each node after those it depends on, ties in the order of the file. The collectives of a group keep that order in
// any case. Every cycle is reported whole, and the nodes in or behind one are left out.
std::vector<NodeId> dependency_order(const Graph& graph, Problems& problems);

// The graph with all its nodes in `order`, and its tensors numbered as a description lists them: inputs, constants,
// then the nodes' outputs. So no id betrays where a graph came from.
Graph renumbered(Graph graph, const std::vector<NodeId>& order);

}  // namespace omc::graph
