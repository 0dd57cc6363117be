#pragma once

#include "graph/graph.h"
#include "program/draft.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// Forms the SuperKernels of a completed graph, and turns it into launches, buffers and ops. Throws Error.
program::Draft lower(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics);

}  // namespace omc::lower
