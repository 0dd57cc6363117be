#pragma once

#include <string_view>

#include "graph/graph.h"

namespace omc::passes {

// Makes the tensors that --out_nodes names the outputs of a sorted graph that was lifted from a compiled file, and
// drops the nodes and inputs that those do not need. Throws an Error with every entry that names nothing.
graph::Graph cut_to(graph::Graph graph, std::string_view out_nodes);

}  // namespace omc::passes
