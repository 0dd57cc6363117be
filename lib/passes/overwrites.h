#pragma once

#include "graph/graph.h"

namespace omc::passes {

// Another compiler's op may write its output over its input. In its own file that was safe, but a link, a cut or an
// edit can give the old bytes new users. This makes each such op wait for their readers, and copies a graph output
// before it is lost. The graph must be sorted, and the result is not.
graph::Graph with_safe_overwrites(graph::Graph graph);

}  // namespace omc::passes
