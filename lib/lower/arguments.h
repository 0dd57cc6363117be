#pragma once

#include "args/format.h"
#include "graph/arguments.h"
#include "graph/graph.h"
#include "support/error.h"
#include "target/soc.h"

// Reads `args`, and refuses what the loader would reject or mis-run. The errors thrown do not name the node.
namespace omc::lower {

using graph::Arguments;

// The tokens of a node that is one kernel call: its own, or the default ones.
Arguments call_arguments(const graph::Node& node, const Soc& soc, Diagnostics& diagnostics);

// The tokens of one of the node's declared launches, one per slot. `ports` has one for all inputs and one for all
// outputs, so the cost does not depend on how many tensors the node has.
Arguments launch_arguments(const graph::Node& node, const args::Signature& ports, const graph::KernelCall& call);

}  // namespace omc::lower
