#pragma once

#include <string>

#include "graph/graph.h"
#include "support/error.h"
#include "target/soc.h"

// Kernels by op signature; docs/kernels.md has the format.
namespace omc::passes {

// Links each plain node of a checked graph that has no binary and whose signature the library has. Only the files of
// entries that are used are read. `estimated` says that the nodes' costs are omc's own guesses. Throws Error.
graph::Graph with_library(graph::Graph graph, const Path& library, const Soc& soc, bool estimated,
                          Diagnostics& diagnostics);

// A library with one entry to fill in for each signature that a plain node of a completed graph has no binary for.
std::string missing_kernels(const graph::Graph& graph);

}  // namespace omc::passes
