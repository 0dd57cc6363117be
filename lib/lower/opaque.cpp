#include "lower/opaque.h"

#include <algorithm>
#include <map>

#include "graph/opaque.h"
#include "lower/nodes.h"
#include "om/task_fields.h"

namespace omc::lower {
namespace {

using graph::TensorId;
using program::PortKind;

// Adds the launch of an opaque op that is in the model already, with its dependencies and its uses of buffers.
program::LaunchId add_launch(Context& context, graph::NodeId id, std::vector<om::Task> tasks,
                             const om::LaunchInfo& info) {
  const graph::Node& node = context.graph.nodes[id];
  const graph::OpaqueOp& opaque = *node.opaque;
  const om::OpId op = context.ops.op_of(id);
  LaunchBuilder& launches = context.launches;
  const program::LaunchId launch = launches.add_tasks(std::move(tasks), info);
  launches.newest().pin = launches.pin_of_label(node.stream);
  // The file notes a collective, and a cost that was measured or stated. Whoever reads it can make an estimate again.
  if (node.call.cost_us != opaque.estimated_us || !node.call.collective.empty()) context.ops[op].launches = {info};

  for (const TensorId input : node.inputs) {
    if (input) launches.read(input);
  }
  for (const graph::NodeId earlier : node.after) {
    const bool for_memory = std::ranges::binary_search(opaque.reuses_bytes_of, context.ops.op_of(earlier));
    launches.follow_node(earlier, for_memory ? om::Reason::Memory : om::Reason::Control);
  }
  for (const TensorId output : node.outputs) launches.write(output);
  for (uint32_t slot = 0; slot < opaque.workspaces.size(); ++slot) {
    context.draft.bindings.push_back({op, PortKind::Workspace, slot, opaque.workspaces[slot]});
    launches.use(opaque.workspaces[slot]);
  }
  for (const program::BufferId buffer : opaque.also_uses) launches.use(buffer);
  launches.finish_whole(id);
  return launch;
}

// Puts each op of a foreign model back in its old place.
class ForeignBuilder {
 public:
  explicit ForeignBuilder(Context& context) : context_(context), graph_(context.graph), draft_(context.draft) {}

  void add_source(TensorId tensor) { add_op(*graph_.tensors[tensor].opaque, {}, {tensor}); }

  void add_node(graph::NodeId id) {
    const graph::Node& node = graph_.nodes[id];
    const graph::OpaqueOp& opaque = *node.opaque;
    add_op(opaque, node.inputs, node.outputs);
    context_.ops.op_of(id) = opaque.position;
    if (node.view) return context_.launches.pass_on_writers(id);
    const program::LaunchId launch = add_launch(context_, id, opaque.tasks, launch_info(node.call));
    for (const graph::HeldAddress& held : opaque.held_addresses) {
      draft_.held_addresses.push_back({launch, held.task, held.range, held.buffer});
    }
    if (!opaque.stream_group) return;
    const auto [first, is_first] = first_of_group_.try_emplace(*opaque.stream_group, launch);
    if (!is_first) context_.launches.newest().same_stream_as = first->second;
  }

  void add_sink(const graph::OpaqueOp& sink) {
    add_op(sink, graph_.outputs, {});
    // In older files NetOutput repeats its inputs as outputs.
    std::vector<om::Output>& repeated = context_.ops[sink.position].outputs;
    for (uint32_t at = 0; at < std::min(repeated.size(), graph_.outputs.size()); ++at) {
      bind(sink.position, PortKind::Output, at, graph_.outputs[at], repeated[at].offset);
    }
  }

 private:
  // A port that lies in the weights keeps the offset that it has.
  void bind(om::OpId op, PortKind kind, uint32_t port, TensorId tensor, uint64_t& offset) {
    const Place& place = context_.storage.places[tensor];
    if (!place.buffer) return;
    offset = place.offset;
    draft_.bindings.push_back({op, kind, port, place.buffer});
  }

  void add_op(const graph::OpaqueOp& opaque, const std::vector<TensorId>& inputs,
              const std::vector<TensorId>& outputs) {
    const om::OpId id = opaque.position;
    om::Op& op = context_.ops[id] = opaque.op;
    for (uint32_t at = 0; at < inputs.size(); ++at) {
      if (!inputs[at]) continue;
      const Source source = context_.ops.source_of(inputs[at]);
      op.inputs[at].source = source.op;
      op.inputs[at].port = source.port;
      bind(id, PortKind::Input, at, inputs[at], op.inputs[at].offset);
    }
    for (uint32_t at = 0; at < outputs.size(); ++at) {
      context_.ops.source_of(outputs[at]) = {id, at};
      bind(id, PortKind::Output, at, outputs[at], op.outputs[at].offset);
    }
  }

  Context& context_;
  const graph::Graph& graph_;
  program::Draft& draft_;
  std::map<uint32_t, program::LaunchId> first_of_group_;
};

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

template <typename Port>
void restore_port_attrs(const std::vector<Port>& original, std::vector<Port>& ports) {
  for (size_t at = 0; at < std::min(original.size(), ports.size()); ++at)
    ports[at].desc.attrs = original[at].desc.attrs;
}

}  // namespace

void add_foreign_model(Context& context, const std::vector<graph::NodeId>& order) {
  const graph::Graph& graph = context.graph;
  context.draft.model = graph.opaque->model();
  context.draft.needs_fusion_marks = graph.opaque->needs_fusion_marks;
  context.draft.keeps_layout = graph.opaque->keeps_layout;
  ForeignBuilder builder(context);
  for (const TensorId input : graph.inputs) builder.add_source(input);
  for (const graph::Constant& constant : graph.constants) builder.add_source(constant.tensor);
  for (const graph::NodeId node : order) {
    check_dependency_count(context.launches.dependency_count());
    builder.add_node(node);
  }
  if (graph.opaque->sink) builder.add_sink(*graph.opaque->sink);
}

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

void add_loose_op(Context& context, graph::NodeId id) {
  const graph::Node& node = context.graph.nodes[id];
  const om::OpId op = context.ops.add_node(id);
  become_foreign(context.ops[op], *node.opaque);
  if (node.view) return context.launches.pass_on_writers(id);
  const om::Task task = task_of(context, node, op);
  om::LaunchInfo info = launch_info(node.call);
  if (task.copy) info.core = Core::None;
  add_launch(context, id, {task}, info);
}

void restore_added_attrs(const om::Model& original, om::Model& model) {
  model.attrs = original.attrs;
  model.graphs.front().attrs = original.graphs.front().attrs;
  std::map<std::string_view, const om::Op*> by_name;
  for (const om::Op& op : original.ops) by_name.emplace(op.name, &op);
  for (om::Op& op : model.ops) {
    const auto found = by_name.find(op.name);
    if (found == by_name.end()) continue;
    op.attrs = found->second->attrs;
    restore_port_attrs(found->second->inputs, op.inputs);
    restore_port_attrs(found->second->outputs, op.outputs);
  }
}

}  // namespace omc::lower
