// Each node ties a range of a buffer together, and ranges that overlap form a group, which moves as one. The cost is
// that of sorting the ranges. The weakness is that a cleared range ties all that lies in it.
#include <algorithm>
#include <map>

#include "graph/opaque.h"
#include "lift/understood.h"
#include "passes/passes.h"

namespace omc::passes {
namespace {

using graph::TensorId;
using program::BufferId;

struct Tie {
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;
  uint64_t padded_end = 0;
  std::vector<TensorId> tensors;  // those that are written there
  bool stays = false;             // it holds a workspace, and so keeps the old buffer

  void add(const Tie& other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
    padded_end = std::max(padded_end, other.padded_end);
    tensors.insert(tensors.end(), other.tensors.begin(), other.tensors.end());
    stays = stays || other.stays;
  }
};

std::map<BufferId, Tie> ties_of(const graph::Graph& graph, const graph::Node& node, const Soc& soc) {
  std::map<BufferId, Tie> ties;
  const auto add = [&](TensorId id, uint64_t stated_size, std::vector<TensorId> written) {
    const std::optional<graph::Placement> place = id ? graph.tensors[id].placement : std::nullopt;
    if (!place || !place->shared) return;
    const uint64_t bytes = graph.tensors[id].type.bytes();
    const uint64_t padded = std::max(padded_size(bytes, soc), stated_size);
    ties[place->buffer].add({place->offset, place->offset + bytes, place->offset + padded, std::move(written)});
  };
  for (size_t at = 0; at < node.outputs.size(); ++at)
    add(node.outputs[at], node.opaque ? node.opaque->op.outputs[at].desc.size : 0, {node.outputs[at]});
  if (!node.opaque) return ties;
  if (node.view || lift::has_continuous_inputs(node.opaque->op)) {
    for (const TensorId input : node.inputs) add(input, 0, {});
  }
  for (size_t at = 0; at < node.opaque->workspaces.size(); ++at) {
    const om::Workspace& space = node.opaque->op.workspaces[at];
    ties[node.opaque->workspaces[at]].add({.begin = space.offset, .end = space.offset + space.size, .stays = true});
  }
  return ties;
}

std::vector<Tie> groups_of(std::vector<Tie> ties) {
  std::stable_sort(ties.begin(), ties.end(), [](const Tie& a, const Tie& b) { return a.begin < b.begin; });
  std::vector<Tie> groups;
  for (const Tie& tie : ties) {
    if (groups.empty() || groups.back().end <= tie.begin) groups.emplace_back();
    groups.back().add(tie);
  }
  return groups;
}

// The tensors keep their distance from a block boundary, on which their kernels may count.
void move_to_own_buffer(const Tie& group, BufferId old, graph::Graph& graph) {
  const uint64_t start = group.begin / kBlockAlignment * kBlockAlignment;
  const BufferId buffer = graph.buffers.add({.size = group.padded_end - start, .kind = graph.buffers[old].kind});
  for (const TensorId id : group.tensors) {
    std::optional<graph::Placement>& place = graph.tensors[id].placement;
    place = graph::Placement{buffer, place->offset - start, group.tensors.size() > 1};
  }
}

}  // namespace

graph::Graph with_untied_tensors(graph::Graph graph, const Soc& soc) {
  std::map<BufferId, std::vector<Tie>> ties;
  for (const graph::Node& node : graph.nodes) {
    for (auto& [buffer, tie] : ties_of(graph, node, soc)) ties[buffer].push_back(std::move(tie));
  }
  for (auto& [buffer, in_buffer] : ties) {
    const std::vector<Tie> groups = groups_of(std::move(in_buffer));
    const bool is_as_it_was = groups.size() == 1 && groups[0].tensors.size() > 1;
    if (is_as_it_was || graph.buffers[buffer].kind == program::BufferKind::Input) continue;
    for (const Tie& group : groups) {
      if (!group.stays) move_to_own_buffer(group, buffer, graph);
    }
  }
  return graph;
}

}  // namespace omc::passes
