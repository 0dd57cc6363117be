#pragma once

#include "frontend/profile.h"
#include "graph/graph.h"

namespace omc::frontend {

// A checked graph with the profile's times as its costs. A node without a binary also takes the measured core and
// block count, where it states none or `estimated` says that its own are omc's guesses.
graph::Graph with_measured_costs(graph::Graph graph, const Profile& profile, bool estimated, Diagnostics& diagnostics);

}  // namespace omc::frontend
