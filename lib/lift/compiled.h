#pragma once

#include "graph/graph.h"
#include "om/file.h"

namespace omc::lift {

// The graph that one of omc's own files was compiled from. It has an opaque part only if another tool has added to the
// file. The file has passed check_liftable().
graph::Graph lift_own(om::File file);

}  // namespace omc::lift
