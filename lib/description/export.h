#pragma once

#include "graph/graph.h"
#include "support/output.h"

namespace omc::description {

// Writes a completed graph into `folder` as graph.json, with its weights and kernels beside it. Loading that gives
// the same graph. Apart from graph.json, no file that the graph was read from changes. Returns the path of graph.json.
Path export_graph(const graph::Graph& graph, const Path& folder, Outputs& outputs);

}  // namespace omc::description
