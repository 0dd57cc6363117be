#pragma once

#include "graph/graph.h"
#include "om/model.h"
#include "target/soc.h"

namespace omc::lower {

// Makes `op` that of a built-in AI CPU operator, and returns its task's kernel. Throws an Error, which does not name
// the node, if the node has something that such a task has no place for.
om::KernelTask lower_builtin_cpu(const graph::Graph& graph, const graph::Node& node, const Soc& soc, om::Op& op);

}  // namespace omc::lower
