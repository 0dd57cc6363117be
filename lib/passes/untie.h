#pragma once

#include "graph/graph.h"
#include "target/soc.h"

namespace omc::passes {

// Another compiler lays the parts of a concat end to end, with no padding between them. Once a cut or an edit has
// dropped the concat, nothing says why they touch, and each would keep the bytes of all. This gives the tensors that no
// node ties together any more a buffer of their own.
graph::Graph with_untied_tensors(graph::Graph graph, const Soc& soc);

}  // namespace omc::passes
