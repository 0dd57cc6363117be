#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "lower/weights.h"
#include "program/program.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// Where a tensor's bytes are.
struct Place {
  graph::NodeId producer;    // none for a graph input or a constant
  graph::TensorId origin;    // the tensor that gave the bytes their value: itself, unless it is a view
  program::BufferId buffer;  // none: it lies in the weights
  uint64_t offset = 0;       // into the buffer or the weights
  uint64_t bytes = 0;
  uint64_t padded = 0;  // the size in its descriptors, which never reaches past the buffer

  bool overlaps(const Place& other) const {
    return buffer == other.buffer && std::max(offset, other.offset) < std::min(end(), other.end());
  }
  uint64_t end() const { return offset + bytes; }
};

struct Storage {
  IdVector<graph::TensorId, Place> places;
  IdVector<program::BufferId, program::Buffer> buffers;  // with sizes and kinds, but no uses; the draft takes them
  std::vector<bool> copied;                              // for each graph output: it needs a copy task
};

// Resolves views and aliases to a buffer and an offset, and decides how each graph output reaches the caller.
Storage assign_storage(const graph::Graph& graph, const Weights& weights, const Soc& soc, Diagnostics& diagnostics);

}  // namespace omc::lower
