#pragma once

#include "graph/graph.h"
#include "graph/problems.h"
#include "onnx/read_onnx.h"

namespace omc::passes {

// A description fixes its own inputs and outputs, so atc's flags for them must agree with it.
void check_interface_flags(const graph::Graph& graph, const onnx_import::InterfaceFlags& flags,
                           graph::Problems& problems);

}  // namespace omc::passes
