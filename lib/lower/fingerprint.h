#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/arguments.h"
#include "lower/member_sync.h"
#include "lower/scopes.h"
#include "target/soc.h"

namespace omc::lower {

// A digest of what a SuperKernel's binary is built from: the chip, the options, and the members in order, each with
// its kernel, tensor types, synchronisation and argument layout. What the binary only reads at run time is left out:
// addresses, op and event ids, custom values and tiling bytes. `arguments` has an entry per member.
std::string fingerprint_of(const graph::Graph& graph, const Soc& soc, const Fusion& fusion, const MemberPlan& plan,
                           const std::vector<Arguments>& arguments);

}  // namespace omc::lower
