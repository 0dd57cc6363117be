#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace omc::graph {

// Callers find an input by the name of its op, so the op of a node that is named like an input gets a suffix, as in
// `x_1`. Maps the name of each such node to that of its op.
std::map<std::string, std::string> names_that_give_way(const Graph& graph);

}  // namespace omc::graph
