#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/arguments.h"
#include "lower/fused_launch.h"
#include "lower/member_sync.h"
#include "lower/scopes.h"
#include "target/soc.h"

namespace omc::lower {

// A digest of what a SuperKernel's binary is built from: the chip, the options, and the members in order, each with
// its kernel, tensor types, synchronisation and argument layout. What the binary only reads at run time is left out:
// addresses, op and event ids, custom values and tiling bytes.
struct Fingerprints {
  std::string current;
  // What omc 0.1.0 gave for the same description. It differs only if the manifest has been corrected since.
  std::string first_release;
};

// `arguments` has an entry per member.
Fingerprints fingerprints_of(const graph::Graph& graph, const Soc& soc, const Fusion& fusion, const MemberPlan& plan,
                             const std::vector<Arguments>& arguments, const FusedLaunch& launch);

}  // namespace omc::lower
