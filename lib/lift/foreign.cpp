// Turns the ops of another compiler into nodes. The ops themselves stay opaque, so the work is to say in the Graph's
// terms what a new plan must respect: which tensors move together, and which kernels must keep their order. Every such
// order is one that the old schedule had. The cost is near-linear in the file.
#include "lift/foreign.h"

#include <algorithm>

#include "analysis/costs.h"
#include "analysis/names.h"
#include "graph/opaque.h"
#include "lift/blocks.h"
#include "lift/event_ops.h"
#include "lift/kept_orders.h"
#include "lift/understood.h"
#include "om/payloads.h"
#include "om/task_fields.h"
#include "support/error.h"

namespace omc::lift {
namespace {

using graph::TensorId;
using om::OpId;
using om::TaskId;
using ValueId = analysis::BufferId;

class ForeignLifter {
 public:
  ForeignLifter(const om::Model& model, const Soc& soc, Memory memory)
      : model_(model),
        soc_(soc),
        analysis_(model),
        effects_(find_side_effects(analysis_)),
        blocks_(find_blocks(analysis_, effects_, memory)),
        parts_(model.ops.size()),
        tensors_(model.ops.size()),
        nodes_(model.ops.size()) {}

  // Fills all of `rest` but its file.
  graph::Graph run(graph::OpaqueModel& rest) && {
    graph_.name = model_.name;
    graph_.soc_version = soc_.name;
    graph_.buffers = blocks_.buffers;
    for (const OpId id : model_.ops.ids())
      parts_[id] = std::make_shared<graph::OpaqueOp>(graph::OpaqueOp{model_.ops[id], id});
    for (const OpId id : model_.ops.ids()) add_op(id);
    add_interface(rest);
    add_hidden_uses();
    add_tasks();
    add_orders();
    keep_streams();

    rest.keeps_layout = !blocks_.layout_needed.empty();
    rest.needs_fusion_marks = effects_.loose_fusion_marks;
    rest.notes = effects_.notes;
    if (rest.keeps_layout) rest.notes.push_back("memory keeps its layout: " + blocks_.layout_needed);
    return std::move(graph_);
  }

 private:
  OpId op_of(TaskId task) const { return model_.tasks[task].op; }
  uint64_t old_start(program::BufferId block) const { return blocks_.old_offsets[block]; }

  TensorId add_tensor(OpId id, uint32_t port) {
    const om::Output& output = model_.ops[id].outputs[port];
    const program::BufferId block = blocks_.block_of[flow_.buffers_of(id, port).front()];
    const graph::Placement placement{block, block ? output.offset - old_start(block) : output.desc.data_offset};
    return graph_.tensors.add({analysis::tensor_name(model_.ops[id], port), output.desc.type, placement});
  }

  std::vector<TensorId> inputs_of(const om::Op& op) const {
    std::vector<TensorId> inputs;
    for (const om::Input& in : op.inputs) inputs.push_back(in.source ? tensors_[in.source][in.port] : TensorId());
    return inputs;
  }

  void add_op(OpId id) {
    const om::Op& op = model_.ops[id];
    if (op.kind() == om::OpKind::NetOutput) return;
    for (uint32_t port = 0; port < op.outputs.size(); ++port) tensors_[id].push_back(add_tensor(id, port));
    if (op.kind() == om::OpKind::Input || op.kind() == om::OpKind::Const) {
      graph_.tensors[tensors_[id].front()].opaque = parts_[id];
      if (op.kind() == om::OpKind::Const) graph_.constants.push_back({tensors_[id].front()});
      return;
    }
    graph::Node node{.name = op.name, .op = op.type, .inputs = inputs_of(op), .outputs = tensors_[id]};
    node.opaque = parts_[id];
    node.view = flow_.actors_of(id).empty();
    if (!node.view) {
      const analysis::Cost cost = analysis::cost_of(model_, flow_, flow_.actors_of(id).front(), soc_);
      node.call = {
          .core = cost.core, .block_dim = cost.block_dim, .cost_us = cost.us, .memory_traffic = cost.memory_traffic};
      if (cost.core == Core::Mix) node.call.traits.ratio = cost.ratio;
      if (!op.launches.empty()) node.call.collective = op.launches.front().collective;
      parts_[id]->estimated_us = cost.us;
    }
    nodes_[id] = graph_.nodes.add(std::move(node));
  }

  void add_interface(graph::OpaqueModel& rest) {
    for (const OpId id : model_.ops.ids()) {
      if (model_.ops[id].kind() == om::OpKind::Input) graph_.inputs.push_back(tensors_[id].front());
    }
    if (const OpId sink = om::net_output(model_)) {
      graph_.outputs = inputs_of(model_.ops[sink]);
      rest.sink = *parts_[sink];
    }
  }

  // The buffers that a kernel touches without having them as an input or an output.
  void add_hidden_uses() {
    for (const ValueId id : flow_.buffers.ids()) {
      const analysis::Buffer& value = flow_.buffers[id];
      const program::BufferId block = blocks_.block_of[id];
      if (!block) continue;
      for (const TaskId user : effects_.buffers[id].users) parts_[op_of(user)]->also_uses.push_back(block);
      if (value.kind == analysis::BufferKind::Workspace || value.kind == analysis::BufferKind::Cleared) {
        parts_[value.op]->workspaces.push_back(block);
        parts_[value.op]->op.workspaces[value.port].offset -= old_start(block);
      }
    }
  }

  // Events, and marks that stay with no kernel, are left behind: the new plan brings its own.
  void add_tasks() {
    for (const TaskId id : model_.tasks.ids()) {
      const TaskId kernel = effects_.host[id] ? effects_.host[id] : id;
      if (!flow_.actor_of[kernel]) continue;
      graph::OpaqueOp& part = *parts_[op_of(kernel)];
      const auto position = static_cast<uint32_t>(part.tasks.size());
      om::Task& task = part.tasks.emplace_back(model_.tasks[id]);
      for (const SideEffects::Target& target : effects_.targets[id]) {
        const program::BufferId block = target.buffer ? blocks_.block_of[target.buffer] : program::BufferId();
        // The addresses of the weights start where the memory ends.
        om::move_held_range(task, target.position, 0 - (block ? old_start(block) : model_.memory_size));
        part.held_addresses.push_back({position, target.position, block});
      }
    }
  }

  void add_orders() {
    for (const KeptOrder& order : find_kept_orders(analysis_, effects_, blocks_)) {
      const OpId earlier = op_of(order.earlier);
      const OpId later = op_of(order.later);
      graph_.nodes[nodes_[later]].after.push_back(nodes_[earlier]);
      if (order.reason == om::Reason::Memory) parts_[later]->reuses_bytes_of.push_back(earlier);
    }
    for (const auto& part : parts_) std::sort(part->reuses_bytes_of.begin(), part->reuses_bytes_of.end());
  }

  // The kernels of a stream that keeps its order stay on one stream. Two such streams must not be merged either, so
  // where there are several, each gets a label.
  void keep_streams() {
    // The loader of a single-op model puts every kernel on the caller's stream, and skips events.
    if (is_single_op_model(model_)) {
      for (const auto& part : parts_) part->stream_group = 0;
      return;
    }
    const bool several = std::count(effects_.fixed_lanes.begin(), effects_.fixed_lanes.end(), true) > 1;
    uint32_t group = 0;
    for (size_t lane = 0; lane < effects_.fixed_lanes.size(); ++lane) {
      if (!effects_.fixed_lanes[lane]) continue;
      for (const TaskId task : analysis_.order.lanes()[lane].tasks) {
        if (!flow_.actor_of[task]) continue;
        if (several) {
          graph_.nodes[nodes_[op_of(task)]].stream = fmt::format("kept_{}", group);
        } else {
          parts_[op_of(task)]->stream_group = group;
        }
      }
      ++group;
    }
  }

  const om::Model& model_;
  const Soc& soc_;
  const analysis::Analysis analysis_;
  const analysis::Dataflow& flow_ = analysis_.flow;
  const SideEffects effects_;
  const Blocks blocks_;
  IdVector<OpId, std::shared_ptr<graph::OpaqueOp>> parts_;
  IdVector<OpId, std::vector<TensorId>> tensors_;  // its outputs
  IdVector<OpId, graph::NodeId> nodes_;
  graph::Graph graph_;
};

}  // namespace

void note_updates_in_place(om::Model& model) {
  for (om::Op& op : model.ops) {
    if (!op.foreign()) continue;
    op.in_place.clear();
    for (uint32_t output = 0; output < op.outputs.size(); ++output) {
      for (uint32_t at = 0; at < op.inputs.size(); ++at) {
        const om::Input& input = op.inputs[at];
        const bool same_start = input.source && !input.is_const && input.offset == op.outputs[output].offset;
        if (same_start) op.in_place.push_back({output, at});
      }
    }
  }
}

graph::Graph lift_foreign(om::File file, const Soc& soc, Memory memory) {
  om::Model& model = file.models.front();
  graph::OpaqueModel rest{.original = std::make_shared<om::Model>(model)};
  model = without_event_ops(std::move(model));
  note_updates_in_place(model);
  graph::Graph graph = ForeignLifter(model, soc, memory).run(rest);
  model.tasks.clear();
  std::fill(model.ops.begin(), model.ops.end(), om::Op());
  rest.file = std::move(file);
  graph.opaque = std::make_shared<graph::OpaqueModel>(std::move(rest));
  return graph;
}

}  // namespace omc::lift
