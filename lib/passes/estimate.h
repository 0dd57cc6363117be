#pragma once

#include "graph/graph.h"
#include "target/soc.h"
#include "timing/roofline.h"

namespace omc::passes {

// Gives each kernel from an ONNX model the core, block_dim and cost that it lacks. A custom operator counts as one pass
// over its tensors on the vector cores, whatever it is called. Nodes of a description are left as they are.
graph::Graph with_estimated_costs(graph::Graph graph, const Soc& soc, timing::CoreLimit limit = {});

}  // namespace omc::passes
