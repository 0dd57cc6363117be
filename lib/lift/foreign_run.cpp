#include "lift/foreign_run.h"

#include "analysis/costs.h"

namespace omc::lift {

ForeignRun::ForeignRun(const analysis::Analysis& analysed, std::optional<Memory> memory, graph::Graph& graph)
    : analysis(analysed),
      effects(find_side_effects(analysed)),
      blocks(memory ? find_blocks(analysed, effects, *memory) : find_loose_blocks(analysed, effects)),
      first_buffer_(graph.buffers.size()),
      values_in_block_(blocks.buffers.size()),
      workspaces_(model.ops.size()) {
  using enum analysis::BufferKind;
  graph.buffers.insert(graph.buffers.end(), blocks.buffers.begin(), blocks.buffers.end());
  for (const analysis::BufferId id : flow.buffers.ids()) {
    const analysis::Buffer& value = flow.buffers[id];
    if (blocks.block_of[id]) ++values_in_block_[blocks.block_of[id]];
    if (value.kind == Workspace || value.kind == Cleared) workspaces_[value.op].push_back(id);
  }
}

graph::Placement ForeignRun::placement_of(om::OpId op, uint32_t port) const {
  const om::Output& output = model.ops[op].outputs[port];
  const program::BufferId block = blocks.block_of[flow.buffers_of(op, port).front()];
  if (!block) return {.offset = output.desc.data_offset};
  return {buffer_of(block), output.offset - blocks.old_offsets[block], values_in_block_[block] > 1};
}

void ForeignRun::add_call(om::OpId op, const Soc& soc, graph::Node& node, graph::OpaqueOp& opaque) const {
  const analysis::Cost cost = analysis::cost_of(model, flow, flow.actors_of(op).front(), soc);
  node.call = {
      .core = cost.core, .block_dim = cost.block_dim, .cost_us = cost.us, .memory_traffic = cost.memory_traffic};
  if (cost.core == Core::Mix) node.call.traits.ratio = cost.ratio;
  if (!opaque.op.launches.empty()) node.call.collective = opaque.op.launches.front().collective;
  opaque.estimated_us = cost.us;
  for (const analysis::BufferId workspace : workspaces_[op]) {
    const program::BufferId block = blocks.block_of[workspace];
    opaque.workspaces.push_back(buffer_of(block));
    opaque.op.workspaces[flow.buffers[workspace].port].offset -= blocks.old_offsets[block];
  }
}

}  // namespace omc::lift
