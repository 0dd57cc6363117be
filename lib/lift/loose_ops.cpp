#include "lift/loose_ops.h"

#include <algorithm>

#include "analysis/costs.h"
#include "graph/edits.h"
#include "lift/kept_orders.h"
#include "lift/ports.h"
#include "om/aipp.h"
#include "om/payloads.h"
#include "om/source_nodes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {

using graph::TensorId;
using om::OpId;

LooseOps::LooseOps(const analysis::Analysis& analysis, const Soc& soc, graph::Graph& graph)
    : model_(analysis.model),
      soc_(soc),
      graph_(graph),
      analysis_(analysis),
      effects_(find_side_effects(analysis_)),
      blocks_(find_loose_blocks(analysis_, effects_)),
      first_buffer_(graph.buffers.size()),
      values_in_block_(blocks_.buffers.size()),
      workspaces_(model_.ops.size()) {
  const om::Model& model = model_;
  graph_.buffers.insert(graph_.buffers.end(), blocks_.buffers.begin(), blocks_.buffers.end());
  for (const analysis::BufferId id : flow_.buffers.ids()) {
    const analysis::Buffer& value = flow_.buffers[id];
    if (blocks_.block_of[id]) ++values_in_block_[blocks_.block_of[id]];
    const bool is_workspace =
        value.kind == analysis::BufferKind::Workspace || value.kind == analysis::BufferKind::Cleared;
    if (is_workspace) workspaces_[value.op].push_back(id);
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

std::string LooseOps::obstacle() const {
  if (!effects_.layout_needed.empty()) return effects_.layout_needed;
  if (!effects_.notes.empty()) return effects_.notes.front();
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

TensorId LooseOps::add_tensor(OpId id, uint32_t port) {
  const om::Op& op = model_.ops[id];
  const om::TensorDesc& desc = op.outputs[port].desc;
  const bool is_source = op.kind() == om::OpKind::Input || op.kind() == om::OpKind::Const;
  graph::Tensor tensor{.type = plain_type(desc)};
  if (const auto output = output_names_.find({id, port}); output != output_names_.end()) {
    tensor.name = output->second;
  } else if (!model_.foreign()) {
    tensor.name = desc.name;  // omc named it when it linked the op
  } else {
    tensor.name = unique(is_source ? op.name : fmt::format("{}:{}", op.name, port));
  }
  // The settings of AIPP are attributes of the input's op, and its bytes are not those of its shape.
  if (op.kind() == om::OpKind::Input && om::has_aipp(op)) {
    tensor.opaque = std::make_shared<graph::OpaqueOp>(graph::OpaqueOp{op});
    tensor.placement = placement_of(id, port);
    graph_.buffers[tensor.placement->buffer].kind = program::BufferKind::Input;
  }
  return graph_.tensors.add(std::move(tensor));
}

graph::Placement LooseOps::placement_of(OpId op, uint32_t port) const {
  const program::BufferId block = blocks_.block_of[flow_.buffers_of(op, port).front()];
  return {buffer_of(block), model_.ops[op].outputs[port].offset - blocks_.old_offsets[block],
          values_in_block_[block] > 1};
}

TensorId LooseOps::hand_over(OpId op, uint32_t port, TensorId tensor) {
  const std::span<const analysis::BufferId> held = flow_.buffers_of(op, port);
  const bool is_its_own_value = held.size() == 1 && flow_.buffers[held[0]].op == op && blocks_.block_of[held[0]];
  const om::Op& producer = model_.ops[op];
  if (!is_its_own_value || om::has_aipp(producer) || !placement_of(op, port).shared) return tensor;
  // An earlier link may have made this copy, and given it a name.
  const std::string name = producer.kind() == om::OpKind::Copy ? producer.name : graph_.tensors[tensor].name + "_copy";
  const TensorId copy = graph::add_copy(graph_, name, tensor);
  graph_.tensors[copy].placement = placement_of(op, port);
  return copy;
}

// Nothing if the output is more than a part of the first input, as that of a concat by layout is.
std::optional<uint64_t> LooseOps::offset_in_first_input(const om::Op& op, uint32_t port) const {
  if (op.inputs.empty() || !op.inputs[0].source) return std::nullopt;
  const om::Input& input = op.inputs[0];
  const auto bytes = analysis::ByteRange::at(op.outputs[port].offset, analysis::data_bytes(op.outputs[port].desc));
  const auto held = flow_.buffers_of(input.source, input.port);
  // The reader of a constant has its own offset into it.
  if (bytes.empty() || flow_.buffers[held.front()].kind == analysis::BufferKind::Constant) return 0;
  const om::TensorDesc& viewed = model_.ops[input.source].outputs[input.port].desc;
  if (!analysis::ByteRange::at(input.offset, analysis::data_bytes(viewed)).contains(bytes)) return std::nullopt;
  return bytes.begin - input.offset;
}

// A view of omc's has one output, so a split by layout becomes several.
void LooseOps::add_views(const om::Op& op, TensorId viewed, const std::vector<TensorId>& outputs) {
  for (uint32_t port = 0; port < outputs.size(); ++port) {
    graph::Node view{.name = port == 0 ? op.name : fmt::format("{}/{}", op.name, port), .op = op.type};
    view.inputs = {viewed};
    view.outputs = {outputs[port]};
    view.view = true;
    view.view_offset = *offset_in_first_input(op, port);
    view.sources = om::source_nodes(op);
    graph_.nodes.push_back(std::move(view));
  }
}

// A reader may start in the middle of a constant. A view of omc's knows its own offset, and one of atc's does not.
uint64_t LooseOps::offset_into_constant(const om::Input& input) const {
  if (!input.source || !input.is_const) return 0;
  const om::Op& source = model_.ops[input.source];
  const uint64_t start = source.foreign()
                             ? flow_.buffers[flow_.buffers_of(input.source, input.port).front()].bytes.begin
                             : source.outputs[input.port].desc.data_offset;
  return input.desc.data_offset - start;
}

graph::NodeId LooseOps::add_node(OpId id, std::vector<TensorId> inputs, const std::vector<TensorId>& outputs) {
  const om::Op& op = model_.ops[id];
  bool is_view = flow_.actors_of(id).empty();
  for (uint32_t port = 0; port < outputs.size(); ++port) is_view = is_view && offset_in_first_input(op, port);
  if (is_view) {
    if (!outputs.empty()) add_views(op, inputs.front(), outputs);
    return {};
  }
  graph::OpaqueOp opaque{op};
  graph::Node node{.name = op.name, .op = op.type, .inputs = std::move(inputs), .outputs = outputs};
  node.sources = om::source_nodes(op);
  for (uint32_t port = 0; port < outputs.size(); ++port)
    graph_.tensors[outputs[port]].placement = placement_of(id, port);
  for (om::Input& input : opaque.op.inputs) input.desc.data_offset = offset_into_constant(input);
  node.view = flow_.actors_of(id).empty();
  if (!node.view) add_kernel_call(id, node, opaque);
  node.opaque = std::make_shared<graph::OpaqueOp>(std::move(opaque));
  return graph_.nodes.add(std::move(node));
}

void LooseOps::add_kernel_call(OpId id, graph::Node& node, graph::OpaqueOp& opaque) {
  const om::Op& op = model_.ops[id];
  const analysis::Actor& actor = flow_.actors_of(id).front();
  const om::Task& task = opaque.tasks.emplace_back(model_.tasks[actor.task]);
  const analysis::Cost cost = analysis::cost_of(model_, flow_, actor, soc_);
  node.call = {
      .core = cost.core, .block_dim = cost.block_dim, .cost_us = cost.us, .memory_traffic = cost.memory_traffic};
  if (cost.core == Core::None) node.call.core.reset();  // a copy; a description has no word for that
  if (cost.core == Core::Mix) node.call.traits.ratio = cost.ratio;
  if (!op.launches.empty()) node.call.collective = op.launches.front().collective;
  if (op.kernel && task.kernel) node.call.kernel = add_kernel(op);
  if (op.tiling) opaque.tiling = model_.tilings[*op.tiling];
  opaque.estimated_us = cost.us;
  for (const analysis::BufferId workspace : workspaces_[id]) {
    const program::BufferId block = blocks_.block_of[workspace];
    opaque.workspaces.push_back(buffer_of(block));
    opaque.op.workspaces[flow_.buffers[workspace].port].offset -= blocks_.old_offsets[block];
  }
  const bool has_role = model_.notes && task.stream.index() < model_.notes->streams.size();
  if (has_role && model_.notes->streams[task.stream.index()].role == om::StreamRole::Labelled) {
    node.stream = model_.notes->streams[task.stream.index()].name;
  }
}

std::string LooseOps::add_kernel(const om::Op& op) {
  const om::KernelRef& ref = *op.kernel;
  const auto stored = store_.find(store_.contains(ref.name) ? ref.name : op.name);
  if (stored == store_.end()) return {};  // an AI CPU operator, which the device has
  const graph::Kernel kernel{
      .binary = stored->second, .symbol = ref.symbol.empty() ? ref.name : ref.symbol, .magic = ref.magic};
  return graph::add_kernel(graph_, std::string(stored->first), kernel);
}

void LooseOps::add_orders(const IdVector<OpId, graph::NodeId>& nodes) {
  for (const KeptOrder& order : find_kept_orders(analysis_, effects_, blocks_)) {
    const OpId earlier = model_.tasks[order.earlier].op;
    const OpId later = model_.tasks[order.later].op;
    if (model_.ops[later].foreign() && nodes[earlier]) graph_.nodes[nodes[later]].after.push_back(nodes[earlier]);
  }
}

}  // namespace omc::lift
