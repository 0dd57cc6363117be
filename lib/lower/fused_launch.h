#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "lower/scopes.h"
#include "om/model.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// How a SuperKernel is launched.
struct FusedLaunch {
  om::LaunchInfo info;
  bool widened = false;    // debug-aic-num or debug-aiv-num gave it more cores than its members need
  uint64_t workspace = 0;  // the bytes of its own workspace, which only feed-sync-all asks for
};

// It holds the most cores of each kind that any member needs, or those that its options ask for, and costs the sum of
// its members' costs. An option that cannot be met is reported by scope, and then has no effect.
FusedLaunch plan_fused_launch(const graph::Graph& graph, const Fusion& fusion, const Soc& soc,
                              Diagnostics& diagnostics);

}  // namespace omc::lower
