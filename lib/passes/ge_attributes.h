#pragma once

#include "graph/graph.h"
#include "graph/problems.h"

namespace omc::passes {

// Turns the attributes with which GE's front ends ask for a SuperKernel or a stream into the fields that omc has for
// that. The graph may still be unchecked and unsorted.
graph::Graph with_ge_attributes_as_fields(graph::Graph graph, graph::Problems& problems);

}  // namespace omc::passes
