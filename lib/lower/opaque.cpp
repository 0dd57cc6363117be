#include "lower/opaque.h"

#include <algorithm>
#include <map>

#include "graph/opaque.h"
#include "lower/loose_op.h"
#include "lower/nodes.h"

namespace omc::lower {
namespace {

using graph::TensorId;
using program::PortKind;

class ForeignBuilder {
 public:
  explicit ForeignBuilder(Context& context) : context_(context), graph_(context.graph), draft_(context.draft) {}

  void add_source(TensorId tensor) { add_op(*graph_.tensors[tensor].opaque, {}, {tensor}); }

  void add_node(graph::NodeId id) {
    const graph::Node& node = graph_.nodes[id];
    add_op(*node.opaque, node.inputs, node.outputs);
    context_.ops.op_of(id) = node.opaque->position;
    if (node.view) {
      context_.launches.pass_on_writers(id);
    } else {
      add_launch(node);
      connect_launch(id);
    }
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
    const Place& place = context_.layout.places[tensor];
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
    for (uint32_t at = 0; at < opaque.workspaces.size(); ++at) {
      draft_.bindings.push_back({id, PortKind::Workspace, at, opaque.workspaces[at]});
    }
  }

  void add_launch(const graph::Node& node) {
    const graph::OpaqueOp& opaque = *node.opaque;
    const program::LaunchId id = context_.launches.add_tasks(opaque.tasks, launch_info(node.call));
    if (needs_notes(node)) context_.ops[opaque.position].launches = {launch_info(node.call)};
    for (const graph::HeldAddress& held : opaque.held_addresses) {
      draft_.held_addresses.push_back({id, held.task, held.range, held.buffer});
    }
    program::Launch& launch = context_.launches.newest();
    launch.pin = context_.launches.pin_of_label(node.stream);
    if (!opaque.stream_group) return;
    const auto [first, is_first] = first_of_group_.try_emplace(*opaque.stream_group, id);
    if (!is_first) launch.same_stream_as = first->second;
  }

  void connect_launch(graph::NodeId id) {
    const graph::Node& node = graph_.nodes[id];
    const graph::OpaqueOp& opaque = *node.opaque;
    LaunchBuilder& launches = context_.launches;
    for (const TensorId input : node.inputs) {
      if (input) launches.read(input);
    }
    const std::vector<om::OpId>& reused = opaque.reuses_bytes_of;
    for (const graph::NodeId earlier : node.after) {
      const bool for_memory = std::binary_search(reused.begin(), reused.end(), context_.ops.op_of(earlier));
      launches.follow_node(earlier, for_memory ? om::Reason::Memory : om::Reason::Control);
    }
    for (const TensorId output : node.outputs) launches.write(output);
    for (const program::BufferId buffer : opaque.workspaces) launches.use(buffer);
    for (const program::BufferId buffer : opaque.also_uses) launches.use(buffer);
    launches.finish_whole(id);
  }

  Context& context_;
  const graph::Graph& graph_;
  program::Draft& draft_;
  std::map<uint32_t, program::LaunchId> first_of_group_;
};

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
