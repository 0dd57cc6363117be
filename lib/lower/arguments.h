#pragma once

#include <vector>

#include "args/format.h"
#include "graph/graph.h"
#include "support/error.h"
#include "target/soc.h"

// Reads `args`, and refuses what the loader would reject or mis-run. The errors thrown do not name the node.
namespace omc::lower {

using Arguments = std::vector<args::ArgDesc>;

// The tokens of a node that is one kernel call: its own, or the default ones.
Arguments call_arguments(const graph::Node& node, const Soc& soc, Diagnostics& diagnostics);

// The tokens of a declared launch, one per slot.
Arguments launch_arguments(const graph::Node& node, const graph::KernelCall& call);

}  // namespace omc::lower
