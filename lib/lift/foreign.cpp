// Turns the ops of another compiler into nodes. The ops themselves stay opaque, so the work is to say in the Graph's
// terms what a new plan must respect: which tensors move together, and which kernels must keep their order. Every such
// order is one that the old schedule had. The cost is near-linear in the file.
#include "lift/foreign.h"

#include <algorithm>

#include "analysis/names.h"
#include "lift/event_ops.h"
#include "lift/foreign_run.h"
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
        run_(analysis_, memory, graph_),
        parts_(model.ops.size()),
        tensors_(model.ops.size()),
        nodes_(model.ops.size()) {}

  // Fills all of `rest` but its file.
  graph::Graph run(graph::OpaqueModel& rest) && {
    graph_.name = model_.name;
    graph_.soc_version = soc_.name;
    for (const OpId id : model_.ops.ids())
      parts_[id] = std::make_shared<graph::OpaqueOp>(graph::OpaqueOp{model_.ops[id], id});
    for (const OpId id : model_.ops.ids()) add_op(id);
    add_interface(rest);
    add_hidden_uses();
    add_tasks();
    add_orders();
    keep_streams();

    rest.keeps_layout = !run_.blocks.layout_needed.empty();
    rest.needs_fusion_marks = run_.effects.loose_fusion_marks;
    rest.notes = run_.effects.notes;
    if (rest.keeps_layout) rest.notes.push_back("memory keeps its layout: " + run_.blocks.layout_needed);
    return std::move(graph_);
  }

 private:
  OpId op_of(TaskId task) const { return model_.tasks[task].op; }

  std::vector<TensorId> inputs_of(const om::Op& op) const {
    std::vector<TensorId> inputs;
    for (const om::Input& in : op.inputs) inputs.push_back(in.source ? tensors_[in.source][in.port] : TensorId());
    return inputs;
  }

  void add_op(OpId id) {
    const om::Op& op = model_.ops[id];
    if (op.kind() == om::OpKind::NetOutput) return;
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      const TensorType& type = op.outputs[port].desc.type;
      tensors_[id].push_back(graph_.tensors.add({analysis::tensor_name(op, port), type, run_.placement_of(id, port)}));
    }
    if (op.kind() == om::OpKind::Input || op.kind() == om::OpKind::Const) {
      graph_.tensors[tensors_[id].front()].opaque = parts_[id];
      if (op.kind() == om::OpKind::Const) graph_.constants.push_back({tensors_[id].front()});
      return;
    }
    graph::Node node{.name = op.name, .op = op.type, .inputs = inputs_of(op), .outputs = tensors_[id]};
    node.opaque = parts_[id];
    node.view = flow_.actors_of(id).empty();
    if (!node.view) run_.add_call(id, soc_, node, *parts_[id]);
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

  // The buffers that a kernel touches without having them as an input, an output or a workspace.
  void add_hidden_uses() {
    for (const ValueId id : flow_.buffers.ids()) {
      const program::BufferId block = run_.blocks.block_of[id];
      if (!block) continue;
      for (const TaskId user : run_.effects.buffers[id].users) parts_[op_of(user)]->also_uses.push_back(block);
    }
  }

  // Events, and marks that stay with no kernel, are left behind: the new plan brings its own.
  void add_tasks() {
    for (const TaskId id : model_.tasks.ids()) {
      const TaskId kernel = run_.effects.host[id] ? run_.effects.host[id] : id;
      if (!flow_.actor_of[kernel]) continue;
      graph::OpaqueOp& part = *parts_[op_of(kernel)];
      const auto position = static_cast<uint32_t>(part.tasks.size());
      om::Task& task = part.tasks.emplace_back(model_.tasks[id]);
      for (const SideEffects::Target& target : run_.effects.targets[id]) {
        const program::BufferId block = target.buffer ? run_.blocks.block_of[target.buffer] : program::BufferId();
        // The addresses of the weights start where the memory ends.
        om::move_held_range(task, target.position, 0 - (block ? run_.blocks.old_offsets[block] : model_.memory_size));
        part.held_addresses.push_back({position, target.position, block});
      }
    }
  }

  void add_orders() {
    for (const auto& [earlier, later, reason] : find_kept_orders(run_)) {
      graph_.nodes[nodes_[later]].after.push_back(nodes_[earlier]);
      if (reason == om::Reason::Memory) parts_[later]->reuses_bytes_of.push_back(earlier);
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
    const bool several = std::count(run_.effects.fixed_lanes.begin(), run_.effects.fixed_lanes.end(), true) > 1;
    uint32_t group = 0;
    for (size_t lane = 0; lane < run_.effects.fixed_lanes.size(); ++lane) {
      if (!run_.effects.fixed_lanes[lane]) continue;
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
  graph::Graph graph_;
  const ForeignRun run_;
  IdVector<OpId, std::shared_ptr<graph::OpaqueOp>> parts_;
  IdVector<OpId, std::vector<TensorId>> tensors_;  // its outputs
  IdVector<OpId, graph::NodeId> nodes_;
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
