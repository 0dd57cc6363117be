#pragma once

#include "graph/graph.h"
#include "onnx/call.h"
#include "target/soc.h"

namespace omc::onnx_import {

// The core, block_dim and cost of a node that has passed its rule. An operator without a rule of omc's own counts as
// one pass over its tensors on the vector cores, whatever it is called.
graph::KernelCall estimate(const Call& call, const Types& outputs, bool has_rule, const Soc& soc);

}  // namespace omc::onnx_import
