#pragma once

#include "graph/graph.h"
#include "profile/profile.h"

namespace omc::passes {

// A checked graph with the profile's times, less `launch_us`, as its costs. A node without a binary also takes the
// measured core and block count, where it states none or `estimated` says that its own are omc's guesses.
graph::Graph with_measured_costs(graph::Graph graph, const profile::Profile& profile, const Soc& soc, double launch_us,
                                 bool estimated, Diagnostics& diagnostics);

}  // namespace omc::passes
