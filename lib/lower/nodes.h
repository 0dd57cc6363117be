#pragma once

#include "lower/context.h"

namespace omc::lower {

// Adds the op and the launches of a node that is in no SuperKernel. The errors thrown do not name the node.
void add_node(Context& context, graph::NodeId id);

// Makes the newest launch run all of a node: its dependencies, and its use of every input, output and workspace.
void run_whole(Context& context, graph::NodeId id, Steps steps);

// Each key that the node asks for becomes a stream, whether or not a launch uses it.
void request_attached_streams(Context& context, graph::NodeId id, om::OpId op);

om::LaunchInfo launch_info(const graph::KernelCall& call);

}  // namespace omc::lower
