#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "om/file.h"

// The opaque parts of a lifted Graph: what a compiled file holds and a description cannot say. Passes hand them on
// unread, and lowering puts them back into the model.
namespace omc::graph {

// An address that a task holds outside its arguments, as a cache task or an L2 table does.
struct HeldAddress {
  uint32_t task = 0;         // a position in OpaqueOp::tasks
  uint32_t range = 0;        // a position in om::held_ranges() of that task
  program::BufferId buffer;  // what it moves with; none for the weights
};

// An op that another compiler made. Its ports and data edges follow from the node or tensor that has it.
struct OpaqueOp {
  // The offsets of its workspaces count from the start of their buffers. Once it has left its file, the data_offset of
  // an input counts from the start of the constant that it reads.
  om::Op op;
  om::OpId position;  // where it stays in a foreign model; none once it has left that
  // Its kernel, with the cache tasks and marks that stay beside it. A held address lacks the offset of its buffer.
  std::vector<om::Task> tasks;
  std::vector<HeldAddress> held_addresses;
  std::vector<program::BufferId> workspaces;
  std::vector<program::BufferId> also_uses;  // what its tasks touch besides its ports
  std::vector<om::OpId> reuses_bytes_of;     // those in the node's `after` that it follows only to overwrite bytes
  std::optional<uint32_t> stream_group;      // nodes of one group share a stream, which the scheduler chooses
  std::optional<om::Tiling> tiling;          // once it has left its file
  double estimated_us = 0;                   // the node's cost, until a profile replaces it
};

// The rest of the file.
struct OpaqueModel {
  // Its header, its partitions, and its model without tasks. In a foreign model the ops are blanks, which lowering
  // fills. In omc's own they stay, for the attributes that another tool added to them.
  om::File file;
  std::string additions;  // for messages: the first thing that another tool added to a file of omc's
  std::shared_ptr<const om::Model> original;  // a foreign model as it was read
  std::optional<OpaqueOp> sink;               // a foreign model's NetOutput
  bool keeps_layout = false;  // all tensors lie in one buffer, the old memory, so only streams and events change
  bool needs_fusion_marks = false;
  std::vector<std::string> notes;  // what stays as it was, and why

  const om::Model& model() const { return file.models.front(); }
};

inline bool is_foreign(const Graph& graph) { return graph.opaque && graph.opaque->model().foreign(); }

}  // namespace omc::graph
