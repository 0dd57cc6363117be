#pragma once

#include <map>
#include <vector>

#include "graph/graph.h"

namespace omc::lower {

// A constant that is folded from a gear's shape, such as a mask with one row for each sequence, differs between gears.
// But a smaller gear's is often the front of the largest gear's, and then needs no bytes of its own.
// Returns that larger constant for each such one among `constants`.
std::map<graph::TensorId, graph::TensorId> find_fronts(const graph::Graph& graph,
                                                       const std::vector<const graph::Constant*>& constants);

}  // namespace omc::lower
