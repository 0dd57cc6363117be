#pragma once

#include <optional>

#include "graph/opaque.h"
#include "lift/blocks.h"

namespace omc::lift {

// What one run of a model shows about its foreign ops, in the Graph's terms. Both ways of lifting them build on this.
class ForeignRun {
 public:
  // Adds the run's blocks to the graph's buffers. Without `memory`, the ops are to leave their file.
  ForeignRun(const analysis::Analysis& analysed, std::optional<Memory> memory, graph::Graph& graph);

  graph::Placement placement_of(om::OpId op, uint32_t port) const;
  // For an op that has a task: gives its node the call, and its opaque part the estimate and the workspaces.
  void add_call(om::OpId op, const Soc& soc, graph::Node& node, graph::OpaqueOp& opaque) const;

  const analysis::Analysis& analysis;
  const om::Model& model = analysis.model;
  const analysis::Dataflow& flow = analysis.flow;
  const SideEffects effects;
  const Blocks blocks;

 private:
  program::BufferId buffer_of(program::BufferId block) const {
    return program::BufferId(first_buffer_ + block.index());
  }

  const uint32_t first_buffer_;
  IdVector<program::BufferId, uint32_t> values_in_block_;
  IdVector<om::OpId, std::vector<analysis::BufferId>> workspaces_;
};

}  // namespace omc::lift
