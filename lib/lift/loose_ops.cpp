#include "lift/loose_ops.h"

#include <algorithm>

#include "graph/branches.h"
#include "graph/edits.h"
#include "lift/additions.h"
#include "lift/kept_orders.h"
#include "lift/ports.h"
#include "om/aipp.h"
#include "om/payloads.h"
#include "om/source_nodes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using graph::TensorId;
using om::OpId;

// Nothing if the output is more than a part of the first input, as that of a concat by layout is.
std::optional<uint64_t> offset_in_first_input(const ForeignRun& run, const om::Op& op, uint32_t port) {
  if (op.inputs.empty() || !op.inputs[0].source) return std::nullopt;
  const om::Input& input = op.inputs[0];
  const auto bytes = analysis::ByteRange::at(op.outputs[port].offset, analysis::data_bytes(op.outputs[port].desc));
  const auto held = run.flow.buffers_of(input.source, input.port);
  // The reader of a constant has its own offset into it.
  if (bytes.empty() || run.flow.buffers[held.front()].kind == analysis::BufferKind::Constant) return 0;
  const om::TensorDesc& viewed = run.model.ops[input.source].outputs[input.port].desc;
  if (!analysis::ByteRange::at(input.offset, analysis::data_bytes(viewed)).contains(bytes)) return std::nullopt;
  return bytes.begin - input.offset;
}

// A view of omc's has one output, so a split by layout becomes several.
void add_views(const ForeignRun& run, const om::Op& op, TensorId viewed, const std::vector<TensorId>& outputs,
               graph::Graph& graph) {
  for (uint32_t port = 0; port < outputs.size(); ++port) {
    graph::Node view{.name = port == 0 ? op.name : fmt::format("{}/{}", op.name, port), .op = op.type};
    view.inputs = {viewed};
    view.outputs = {outputs[port]};
    view.view = true;
    view.view_offset = *offset_in_first_input(run, op, port);
    view.sources = om::source_nodes(op);
    graph.nodes.push_back(std::move(view));
  }
}

// A reader may start in the middle of a constant. A view of omc's knows its own offset, and one of atc's does not.
uint64_t offset_into_constant(const ForeignRun& run, const om::Input& input) {
  if (!input.source || !input.is_const) return 0;
  const om::Op& source = run.model.ops[input.source];
  const uint64_t start = source.foreign()
                             ? run.flow.buffers[run.flow.buffers_of(input.source, input.port).front()].bytes.begin
                             : source.outputs[input.port].desc.data_offset;
  return input.desc.data_offset - start;
}

}  // namespace

LooseOps::LooseOps(const om::Model& model, const Soc& soc, graph::Graph& graph)
    : model_(model), soc_(soc), graph_(graph), survey_(model), homes_(model.ops.size()) {
  if (survey_.paths) {
    for (const OpId id : model.ops.ids()) by_id_.emplace(model.ops[id].id, id);
  }
  for (const analysis::Run& surveyed : survey_.runs) {
    const ForeignRun& run = runs_.emplace_back(surveyed.analysis, std::nullopt, graph);
    for (const OpId id : run.model.ops.ids()) {
      if (Home& home = homes_[in_whole(run, id)]; home.run == nullptr) home = {&run, id};
    }
  }
  for (const om::StoredKernel& kernel : model.kernels) store_.emplace(kernel.name, kernel.binary);
  if (!model.foreign() || !om::net_output(model)) return;
  // The caller knows the outputs by these names, so they come first.
  const std::vector<Port> ports = ports_of(model).outputs;
  for (size_t at = 0; at < ports.size(); ++at) {
    const om::Input& output = model.ops[om::net_output(model)].inputs[at];
    const bool is_computed = model.ops[output.source].kind() != om::OpKind::Input;
    if (is_computed && !output_names_.contains({output.source, output.port})) {
      output_names_[{output.source, output.port}] = unique(ports[at].name);
    }
  }
}

OpId LooseOps::in_whole(const ForeignRun& run, OpId op) const {
  return survey_.paths ? by_id_.at(run.model.ops[op].id) : op;
}

LooseOps::Home LooseOps::home_of(OpId op) const {
  if (homes_[op].run == nullptr) fail("op {} is in no gear or branch that can run", quote(model_.ops[op].name));
  return homes_[op];
}

std::string LooseOps::obstacle() const {
  for (const ForeignRun& run : runs_) {
    if (!run.effects.layout_needed.empty()) return run.effects.layout_needed;
    if (!run.effects.notes.empty()) return run.effects.notes.front();
  }
  for (const om::Task& task : model_.tasks) {
    const bool has_own_library = task.kernel && task.kernel->kernel_type == om::KernelType::CustomAiCpu;
    if (task.type == om::TaskType::KernelEx || has_own_library) {
      return fmt::format("op {} runs a TensorFlow kernel or one from a library in the file",
                         quote(model_.ops[task.op].name));
    }
  }
  for (const om::Op& op : model_.ops) {
    if (op.kind() == om::OpKind::Input && op.type != om::op_type::kData) return "it has dynamic AIPP";
  }
  return {};
}

std::string LooseOps::unique(std::string name) {
  while (!names_.insert(name).second) name += '_';
  return name;
}

TensorId LooseOps::add_tensor(OpId whole_id, uint32_t port) {
  const auto [run, id] = home_of(whole_id);
  const om::Op& op = run->model.ops[id];
  const bool is_source = op.kind() == om::OpKind::Input || op.kind() == om::OpKind::Const;
  graph::Tensor tensor{.type = plain_type(op.outputs[port].desc)};
  if (const auto output = output_names_.find({whole_id, port}); output != output_names_.end()) {
    tensor.name = output->second;
  } else if (!model_.foreign()) {
    // omc named it when it linked the op. On a path, the result of a branch has the name of the output that it becomes.
    tensor.name = model_.ops[whole_id].outputs[port].desc.name;
  } else {
    tensor.name = unique(is_source ? op.name : fmt::format("{}:{}", op.name, port));
  }
  // The settings of AIPP are attributes of the input's op, and its bytes are not those of its shape.
  if (op.kind() == om::OpKind::Input && om::has_aipp(op)) {
    tensor.opaque = std::make_shared<graph::OpaqueOp>(graph::OpaqueOp{op});
    tensor.placement = run->placement_of(id, port);
    graph_.buffers[tensor.placement->buffer].kind = program::BufferKind::Input;
  }
  return graph_.tensors.add(std::move(tensor));
}

TensorId LooseOps::hand_over(OpId whole_id, uint32_t port, TensorId tensor) {
  const auto [run, id] = homes_[whole_id];
  if (run == nullptr) return tensor;
  const std::span<const analysis::BufferId> held = run->flow.buffers_of(id, port);
  const bool is_its_own_value = held.size() == 1 && run->flow.buffers[held[0]].op == id;
  const om::Op& producer = run->model.ops[id];
  if (!is_its_own_value || om::has_aipp(producer) || !run->placement_of(id, port).shared) return tensor;
  // An earlier link may have made this copy, and given it a name.
  const std::string name = producer.kind() == om::OpKind::Copy ? producer.name : graph_.tensors[tensor].name + "_copy";
  const TensorId copy = graph::add_copy(graph_, name, tensor);
  graph_.tensors[copy].placement = run->placement_of(id, port);
  return copy;
}

graph::NodeId LooseOps::add_node(OpId whole_id, std::vector<TensorId> inputs, const std::vector<TensorId>& outputs) {
  const auto [run, id] = home_of(whole_id);
  const om::Op& op = run->model.ops[id];
  const bool has_task = !run->flow.actors_of(id).empty();
  bool is_view = !has_task;
  for (uint32_t port = 0; port < outputs.size(); ++port) is_view = is_view && offset_in_first_input(*run, op, port);
  if (is_view) {
    if (!outputs.empty()) add_views(*run, op, inputs.front(), outputs, graph_);
    return {};
  }
  graph::OpaqueOp opaque{op};
  graph::Node node{.name = op.name, .op = op.type, .inputs = std::move(inputs), .outputs = outputs};
  node.sources = om::source_nodes(op);
  for (uint32_t port = 0; port < outputs.size(); ++port)
    graph_.tensors[outputs[port]].placement = run->placement_of(id, port);
  for (om::Input& input : opaque.op.inputs) input.desc.data_offset = offset_into_constant(*run, input);
  node.view = !has_task;
  if (has_task) add_task(*run, id, node, opaque);
  node.opaque = std::make_shared<graph::OpaqueOp>(std::move(opaque));
  return graph_.nodes.add(std::move(node));
}

void LooseOps::add_task(const ForeignRun& run, OpId id, graph::Node& node, graph::OpaqueOp& opaque) {
  const om::Op& op = run.model.ops[id];
  const om::Task& task = opaque.tasks.emplace_back(run.model.tasks[run.flow.actors_of(id).front().task]);
  run.add_call(id, soc_, node, opaque);
  if (node.call.core == Core::None) node.call.core.reset();  // a copy; a description has no word for that
  if (op.kernel && task.kernel) node.call.kernel = add_kernel(op);
  if (op.tiling) opaque.tiling = run.model.tilings[*op.tiling];
  if (const om::StreamInfo stream = stream_info(run.model, task.stream); stream.role == om::StreamRole::Labelled) {
    node.stream = stream.name;
  }
}

std::string LooseOps::add_kernel(const om::Op& op) {
  const om::KernelRef& ref = *op.kernel;
  const auto stored = store_.find(ref.name);
  if (stored == store_.end()) return {};  // an AI CPU operator, which the device has
  const graph::Kernel kernel{
      .binary = stored->second, .symbol = ref.symbol.empty() ? ref.name : ref.symbol, .magic = ref.magic};
  return graph::add_kernel(graph_, std::string(stored->first), kernel);
}

void LooseOps::add_orders(const IdVector<OpId, graph::NodeId>& nodes) {
  for (const ForeignRun& run : runs_) {
    for (const KeptOrder& order : find_kept_orders(run)) {
      const graph::NodeId earlier = nodes[in_whole(run, order.earlier)];
      const OpId later = in_whole(run, order.later);
      if (model_.ops[later].foreign() && earlier) graph_.nodes[nodes[later]].after.push_back(earlier);
    }
  }
  graph::lift_orders_out_of_branches(graph_);
}

}  // namespace omc::lift
