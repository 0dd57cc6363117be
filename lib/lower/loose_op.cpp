#include "lower/loose_op.h"

#include "graph/opaque.h"
#include "lower/nodes.h"
#include "om/task_fields.h"

namespace omc::lower {
namespace {

// The first says that the whole model is one op. The second is a copy of the binary that the loader does not use.
bool is_left_behind(const Attr& attr) {
  return attr.name.ends_with("_single_op_scene") || attr.name == "_tbe_kernel_buffer";
}

om::Task task_of(Context& context, const graph::Node& node, om::OpId id) {
  om::Task task = node.opaque->tasks.front();
  task.op = id;
  om::renumber_origins(task, [&](uint32_t /*old*/) { return id.index(); });
  if (!task.kernel) return task;
  // An AI CPU task may have 0, which counts as 1.
  if (*node.call.block_dim != std::max(task.kernel->block_dim, 1U)) task.kernel->block_dim = *node.call.block_dim;
  om::Op& op = context.ops[id];
  if (op.kernel && !om::is_ai_cpu(task.kernel->kernel_type))
    op.kernel = om::share(context.linker.link_foreign(node.call.kernel, *node.call.core));
  if (node.opaque->tiling) op.tiling = context.linker.add_tiling(*node.opaque->tiling);
  return task;
}

}  // namespace

void become_foreign(om::Op& op, const graph::OpaqueOp& opaque) {
  om::Op foreign = opaque.op;
  foreign.name = std::move(op.name);
  foreign.id = op.id;
  foreign.control_inputs = std::move(op.control_inputs);
  std::erase_if(foreign.attrs, is_left_behind);
  for (size_t at = 0; at < op.inputs.size(); ++at) {
    om::TensorDesc desc = std::move(foreign.inputs[at].desc);
    om::Input& input = foreign.inputs[at] = op.inputs[at];
    // The kernel gets the address of a constant from the descriptor of its reader.
    if (input.is_const) input.offset += desc.data_offset;
    desc.data_offset = input.is_const ? input.offset : 0;
    desc.zero_copy = false;
    input.desc = std::move(desc);
  }
  for (size_t at = 0; at < op.outputs.size(); ++at) {
    foreign.outputs[at].offset = op.outputs[at].offset;
    foreign.outputs[at].desc.name = op.outputs[at].desc.name;
    foreign.outputs[at].desc.zero_copy = false;
  }
  op = std::move(foreign);
}

bool needs_notes(const graph::Node& node) {
  return node.call.cost_us != node.opaque->estimated_us || !node.call.collective.empty();
}

void add_loose_op(Context& context, graph::NodeId id) {
  const graph::Node& node = context.graph.nodes[id];
  const graph::OpaqueOp& opaque = *node.opaque;
  const om::OpId op = context.ops.add_node(id);
  become_foreign(context.ops[op], opaque);
  if (node.view) return context.launches.pass_on_writers(id);

  const om::Task task = task_of(context, node, op);
  om::LaunchInfo info = launch_info(node.call);
  if (task.copy) info.core = Core::None;
  context.launches.add_tasks({task}, info);
  if (needs_notes(node)) context.ops[op].launches = {info};
  context.launches.newest().pin = context.launches.pin_of_label(node.stream);
  for (uint32_t slot = 0; slot < opaque.workspaces.size(); ++slot) {
    context.draft.bindings.push_back({op, program::PortKind::Workspace, slot, opaque.workspaces[slot]});
    context.launches.use(opaque.workspaces[slot]);
  }
  run_whole(context, id, {});
}

}  // namespace omc::lower
