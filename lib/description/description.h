#pragma once

#include "graph/graph.h"
#include "graph/problems.h"
#include "support/json.h"

// The graph description of docs/description.md.
namespace omc::description {

// The graph as it is written: unchecked, unsorted and without defaults. It has no name unless the description gives
// one. Paths are relative to `folder`. Errors are left in `problems`, so that later checks can add theirs. `problems`
// refers to the document from then on.
graph::Graph read_description(json::Value root, const Path& folder, graph::Problems& problems);

// The nodes of a description, without those in gears and branches. Throws an Error if they are too many.
size_t count_outer_nodes(json::Value root);

}  // namespace omc::description
