#pragma once

#include "graph/graph.h"
#include "graph/problems.h"

namespace omc::graph {

// Reports whatever is wrong with a graph from any source, except cycles and what takes reading `args` to see.
void check(const Graph& graph, Problems& problems);

// The part of check() that concerns one node alone.
void check_node(const Graph& graph, NodeId id, Problems& problems);

}  // namespace omc::graph
