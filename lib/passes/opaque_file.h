#pragma once

#include "graph/problems.h"
#include "lift/lift.h"

// The export of a file with another compiler's ops names that file, which lies beside it and has all that a
// description cannot say.
namespace omc::passes {

// Whether the description still says exactly what the file does.
bool is_unedited(const graph::Graph& described, const graph::Graph& lifted);

// Gives each node that names an op of the file that op's opaque part, and its outputs their placements.
graph::Graph with_opaque_parts(graph::Graph described, const graph::Graph& lifted, graph::Problems& problems);

}  // namespace omc::passes
