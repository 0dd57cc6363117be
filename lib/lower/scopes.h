#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/precedence.h"
#include "lower/storage.h"
#include "superkernel/options.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

using FusionId = Id<struct FusionTag>;

// What becomes one SuperKernel.
struct Fusion {
  std::string scope;
  superkernel::Options options;
  std::string split_reason;                    // empty if the scope is whole
  std::vector<graph::NodeId> nodes;            // the members, and the views that lie between them, in order
  std::vector<graph::NodeId> members;          // in order
  std::vector<std::vector<uint32_t>> follows;  // for each member, the positions of those it depends on
};

struct Formed {
  std::vector<graph::NodeId> order;  // each node after its predecessors; those of one fusion are adjacent
  IdVector<FusionId, Fusion> fusions;
  IdVector<graph::NodeId, FusionId> fusion_of;
  IdVector<graph::TensorId, bool> exported;  // it is made inside a fusion and needed outside
};

// Decides which nodes fuse, and warns of each scope that does not fuse whole. Throws Error if no order exists.
Formed form_super_kernels(const graph::Graph& graph, const Storage& storage, const Precedence& precedence,
                          const Soc& soc, Diagnostics& diagnostics);

}  // namespace omc::lower
