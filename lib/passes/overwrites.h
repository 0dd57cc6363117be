#pragma once

#include <set>

#include "graph/graph.h"

namespace omc::passes {

// Another compiler's op may write its output over its input. In its own file that was safe, but a link, a cut or an
// edit can give the old bytes new users. This makes each such op wait for their readers, and copies a graph output
// before it is lost. The graph must be sorted, and the result is not.
graph::Graph with_safe_overwrites(graph::Graph graph);

// The tensors of a sorted graph whose bytes an alias may overwrite: its inputs, what those view, and the views of that.
std::set<graph::TensorId> aliased_tensors(const graph::Graph& graph);

// Adds a node that copies a graph output, and returns the copy. That takes the name, since the caller asked for it.
graph::TensorId add_output_copy(graph::Graph& graph, graph::TensorId output, graph::BranchId branch = {});

}  // namespace omc::passes
