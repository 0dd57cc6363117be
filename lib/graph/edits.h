#pragma once

#include <string>

#include "graph/graph.h"

// Small additions that several passes make to a graph.
namespace omc::graph {

// Adds a node of this name that copies the tensor, and returns the copy, which has that name too.
TensorId add_copy(Graph& graph, const std::string& name, TensorId tensor, BranchId branch = {});

// Returns the name under which the graph has the kernel. That is `wanted`, with a number added if the name is taken by
// a kernel that differs.
std::string add_kernel(Graph& graph, const std::string& wanted, const Kernel& kernel);

}  // namespace omc::graph
