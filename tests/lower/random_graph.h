#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace omc::test {

// A graph that omc must accept, not yet completed: plain nodes, views, aliases, in-place pairs, control edges, labels,
// launch plans and scopes, in shuffled order. Kernels with `early_source` call both early-start functions.
graph::Graph random_graph(uint64_t seed, uint32_t nodes, const Path& early_source);

}  // namespace omc::test
