#include "lower/op_builder.h"

#include "graph/op_names.h"
#include "support/bytes.h"

namespace omc::lower {

using program::PortKind;

OpBuilder::OpBuilder(const graph::Graph& graph, const Storage& storage, program::Draft& draft)
    : graph_(graph),
      storage_(storage),
      draft_(draft),
      sources_(graph.tensors.size()),
      ops_(graph.nodes.size()),
      first_workspace_(graph.nodes.size()),
      node_names_(graph.nodes.size()),
      giving_way_(graph::names_that_give_way(graph)) {
  const size_t ops = graph.nodes.size() + graph.inputs.size() + graph.constants.size() + graph.outputs.size() + 1;
  draft.model.ops.reserve(ops);
  size_t ports = graph.inputs.size() + graph.outputs.size();
  for (const graph::Node& node : graph.nodes)
    ports += node.inputs.size() + node.outputs.size() + node.workspaces.size();
  draft.bindings.reserve(ports);
  for (const graph::NodeId id : graph.nodes.ids()) node_names_.add(name_for(graph.nodes[id]), id);
  for (const graph::TensorId input : graph.inputs) other_names_.insert(graph.tensors[input].name);
}

const std::string& OpBuilder::name_for(const graph::Node& node) const {
  const auto found = giving_way_.find(node.name);
  return found != giving_way_.end() ? found->second : node.name;
}

om::OpId OpBuilder::append(std::string name, std::string type, om::OpId parent) {
  const om::OpId id = draft_.model.ops.next_id();
  om::Op& op = draft_.model.ops.emplace_back();
  op.name = std::move(name);
  op.type = std::move(type);
  op.id = id.index();
  op.parent = parent;
  return id;
}

om::OpId OpBuilder::add_op(const std::string& name, std::string_view type, om::OpId parent) {
  std::string unique = name;
  for (uint32_t suffix = 1; node_names_.find(unique) || !other_names_.insert(unique).second; ++suffix) {
    unique = fmt::format("{}_{}", name, suffix);
  }
  return append(std::move(unique), std::string(type), parent);
}

om::OpId OpBuilder::add_data(graph::TensorId input) {
  return append(graph_.tensors[input].name, std::string(om::op_type::kData), {});
}

om::OpId OpBuilder::add_node(graph::NodeId id, om::OpId parent) {
  const graph::Node& node = graph_.nodes[id];
  // A SuperKernel's members have a graph of their own, so they keep their names.
  const om::OpId added = ops_[id] = append(parent ? node.name : name_for(node), node.op, parent);
  om::Op& op = (*this)[added];
  op.attrs = node.attrs;
  op.sources = node.sources;
  op.module_path = node.module_path;
  op.inputs.reserve(node.inputs.size());
  for (const graph::TensorId input : node.inputs) {
    if (input) {
      add_input(added, input);
    } else {
      op.inputs.emplace_back();
    }
  }
  for (const graph::NodeId earlier : node.after) op.control_inputs.push_back(ops_[earlier]);
  op.outputs.reserve(node.outputs.size());
  for (const graph::TensorId output : node.outputs) sources_[output] = add_output(added, output);
  op.in_place = node.in_place;
  op.alias = node.alias;

  first_workspace_[id] = draft_.program.buffers.next_id();
  for (const uint64_t size : node.workspaces)
    add_workspace(added, round_up(size, node.launches.empty() ? 1 : kBlockAlignment));
  return added;
}

om::OpId OpBuilder::add_merge(const graph::Node& choice) {
  const om::OpId added = append(name_for(choice), std::string(om::op_type::kMerge), {});
  (*this)[added].sources = choice.sources;
  (*this)[added].module_path = choice.module_path;
  return added;
}

program::BufferId OpBuilder::add_workspace(om::OpId op, uint64_t size) {
  std::vector<om::Workspace>& workspaces = (*this)[op].workspaces.edit();
  const program::BufferId buffer = draft_.program.buffers.add({.size = size});
  draft_.bindings.push_back({op, PortKind::Workspace, static_cast<uint32_t>(workspaces.size()), buffer});
  workspaces.push_back({.size = size});
  return buffer;
}

om::TensorDesc OpBuilder::describe(graph::TensorId tensor, const Place& place) const {
  return {.name = graph_.tensors[tensor].name,
          .type = graph_.tensors[tensor].type,
          .size = place.padded,
          .data_offset = place.buffer ? 0 : place.offset};
}

void OpBuilder::add_input(om::OpId op, graph::TensorId tensor, const Place& place, Source source) {
  std::vector<om::Input>& inputs = (*this)[op].inputs;
  if (place.buffer)
    draft_.bindings.push_back({op, PortKind::Input, static_cast<uint32_t>(inputs.size()), place.buffer});
  inputs.push_back({source.op, source.port, describe(tensor, place), place.offset, !place.buffer});
}

Source OpBuilder::add_output(om::OpId op, graph::TensorId tensor, const Place& place) {
  std::vector<om::Output>& outputs = (*this)[op].outputs;
  const Source source{op, static_cast<uint32_t>(outputs.size())};
  if (place.buffer) draft_.bindings.push_back({op, PortKind::Output, source.port, place.buffer});
  // The loader holds every output's offset against memory_size, so one in the weights must not show its own.
  outputs.push_back({describe(tensor, place), place.buffer ? place.offset : 0});
  return source;
}

}  // namespace omc::lower
