#pragma once

#include <string>

#include "graph/graph.h"
#include "graph/problems.h"
#include "support/json.h"

// The graph description of docs/description.md.
namespace omc::description {

// The graph as it is written: unchecked, unsorted and without defaults; graph::complete() does the rest. `name` stands
// for the file, and paths are relative to `folder`. Throws Error.
graph::Graph parse_description(std::string text, const std::string& name, const Path& folder, Diagnostics& diagnostics);

// The same, but it leaves errors in `problems`, so that later checks can add theirs. `problems` refers to the
// document from then on. The graph has no name unless the description gives one.
graph::Graph read_description(json::Value root, const Path& folder, graph::Problems& problems);

// The nodes of a description, without those in gears and branches. Throws an Error if they are too many.
size_t count_outer_nodes(json::Value root);

}  // namespace omc::description
