#include "lower/results.h"

#include <set>

#include "graph/branches.h"

namespace omc::lower {

using graph::TensorId;

ResultPlacer::Facts& ResultPlacer::facts_of(program::BufferId buffer) {
  facts_.resize(storage_.buffers.size());
  return facts_[buffer];
}

graph::BranchId ResultPlacer::branch_of(TensorId tensor) const {
  const graph::NodeId producer = tensor ? storage_.places[tensor].producer : graph::NodeId();
  return producer ? graph_.nodes[producer].branch : graph::BranchId();
}

void ResultPlacer::note_outputs(graph::NodeId node) {
  if (graph_.branch_count == 0) return;
  for (const TensorId output : graph_.nodes[node].outputs) {
    const program::BufferId buffer = storage_.places[output].buffer;
    const bool is_inner = buffer && storage_.buffers[buffer].kind == program::BufferKind::Temporary;
    if (is_inner && !facts_of(buffer).first) facts_of(buffer).first = output;
  }
}

// Some branch must overwrite the bytes. Otherwise their old value would live on under two names, and an alias of one
// would not know of the readers of the other.
bool ResultPlacer::stays_outside(const graph::Node& choice, size_t port) {
  const Place& first = storage_.places[graph::results_of(choice, 0)[port]];
  bool overwritten = false;
  for (size_t at = 0; at < choice.branches.size(); ++at) {
    const Place& result = storage_.places[graph::results_of(choice, at)[port]];
    if (result.bytes == 0 || result.buffer != first.buffer || result.offset != first.offset) return false;
    overwritten = overwritten || branch_of(result.origin) == choice.branches[at];
  }
  return overwritten;
}

bool ResultPlacer::can_move(const Place& result, graph::BranchId branch) {
  if (!result.buffer || result.offset != 0 || result.bytes == 0) return false;
  const Facts& facts = facts_of(result.buffer);
  if (facts.moves_to || branch_of(facts.first) != branch) return false;
  const std::optional<graph::Placement>& given = graph_.tensors[facts.first].placement;
  return result.bytes == storage_.places[facts.first].bytes && !(given && given->shared);
}

void ResultPlacer::place_outputs(graph::NodeId id) {
  const graph::Node& choice = graph_.nodes[id];
  std::set<program::BufferId> taken;  // two outputs in one buffer could overlap
  for (size_t port = 0; port < choice.outputs.size(); ++port) {
    const TensorId output = choice.outputs[port];
    const uint64_t bytes = graph_.tensors[output].type.bytes();
    Place place{.producer = id, .origin = output, .bytes = bytes, .padded = padded_size(bytes, soc_)};
    const Place& first = storage_.places[graph::results_of(choice, 0)[port]];
    if (stays_outside(choice, port) && taken.insert(first.buffer).second) {
      place.buffer = first.buffer;
      place.offset = first.offset;
      place.padded = 0;
      for (size_t at = 0; at < choice.branches.size(); ++at)
        place.padded = std::max(place.padded, storage_.places[graph::results_of(choice, at)[port]].padded);
    } else {
      place.buffer = storage_.buffers.add({.size = place.padded});
      for (size_t at = 0; at < choice.branches.size(); ++at) {
        const Place& result = storage_.places[graph::results_of(choice, at)[port]];
        if (!can_move(result, choice.branches[at])) continue;
        facts_of(result.buffer).moves_to = place.buffer;
        uint64_t& size = storage_.buffers[place.buffer].size;
        size = std::max(size, std::exchange(storage_.buffers[result.buffer].size, 0));
      }
    }
    storage_.places[output] = place;
  }
}

void ResultPlacer::finish() {
  if (graph_.branch_count == 0) return;
  for (Place& place : storage_.places) {
    while (place.buffer && facts_of(place.buffer).moves_to) place.buffer = facts_of(place.buffer).moves_to;
  }
}

}  // namespace omc::lower
