#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::graph {

// The three kinds of binary that the runtime registers.
constexpr std::string_view kMagicAny = "RT_DEV_BINARY_MAGIC_ELF";
constexpr std::string_view kMagicCube = "RT_DEV_BINARY_MAGIC_ELF_AICUBE";
constexpr std::string_view kMagicVector = "RT_DEV_BINARY_MAGIC_ELF_AIVEC";

// The kernel that a plain node or one of its launches runs, named or not.
const std::string& kernel_of(const Node& node);
std::string kernel_of(const Node& node, size_t launch);

// Gives a call the default core and block count, where it has none.
void fill_cores(KernelCall& call, const Graph& graph);

// A checked graph with every default filled in, and lists that are sets in one canonical form. The defaults include
// what kernels' metadata says; an Error is thrown where a node cannot be made to agree with that.
Graph with_defaults(Graph graph, const Soc& soc);

}  // namespace omc::graph
