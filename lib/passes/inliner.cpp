// Two parts may use the same name for anything, and one part may be linked twice. So every name of a part gets its
// node's as a prefix. Kernels are the exception: equal ones are shared, and one that differs is renamed.
#include "passes/inliner.h"

#include <algorithm>

#include "graph/complete.h"
#include "graph/edits.h"
#include "graph/gears.h"
#include "graph/opaque.h"
#include "graph/sort.h"
#include "passes/passes.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using graph::Node;
using graph::NodeId;
using graph::TensorId;

template <typename Text>
void add_prefix(const std::string& prefix, Text& name) {
  if (!name.empty()) name = std::string(prefix).append(std::string_view(name));
}

program::BufferId shifted(program::BufferId buffer, uint32_t distance) {
  return program::BufferId(buffer.index() + distance);
}

void rename(Node& node, const std::string& prefix, const std::map<std::string, std::string>& kernels) {
  const auto rename_kernel = [&](graph::KernelCall& call) {
    if (const auto found = kernels.find(call.kernel); found != kernels.end() && !call.builtin)
      call.kernel = found->second;
  };
  add_prefix(prefix, node.name);
  for (RareText* name : {&node.stream, &node.super_kernel}) add_prefix(prefix, *name);
  for (std::string& key : node.attached_streams) add_prefix(prefix, key);
  rename_kernel(node.call);
  for (graph::DeclaredLaunch& launch : node.launches) {
    if (launch.attached_stream) add_prefix(prefix, *launch.attached_stream);
    rename_kernel(launch.call);
  }
}

// Which nodes with tasks come first in a graph, and which last. A view between two may hide their order, so there may
// be more of each than is needed.
struct Rim {
  explicit Rim(const graph::Graph& graph) : is_first(graph.nodes.size(), true), is_last(graph.nodes.size(), true) {
    const IdVector<TensorId, NodeId> producer = graph::producers(graph);
    for (const NodeId id : graph.nodes.ids()) {
      const Node& node = graph.nodes[id];
      if (node.view || node.branch) is_first[id] = is_last[id] = false;
      if (node.branch) continue;  // its choice stands for it
      std::vector<NodeId> earlier = node.after;
      for (const TensorId input : node.inputs) earlier.push_back(input ? producer[input] : NodeId());
      for (const NodeId other : earlier) {
        if (other && !node.view && !graph.nodes[other].view && !graph.nodes[other].branch)
          is_first[id] = is_last[other] = false;
      }
    }
  }

  IdVector<NodeId, bool> is_first;
  IdVector<NodeId, bool> is_last;
};

}  // namespace

// A name that a node launches without a binary must stay without one, so it gets an entry that no part's kernel equals.
Inliner::Inliner(graph::Graph& whole) : whole_(whole), states_cann_version_(whole.cann_version) {
  // Only one gear runs, so the uses of an input in different gears count as one.
  IdVector<TensorId, std::optional<graph::BranchId>> used_in(whole.tensors.size());
  const auto is_gear = [&](graph::BranchId id) { return whole.gears && id.index() < whole.gears->values.size(); };
  graph::BranchId branch;
  const auto count_user = [&](TensorId tensor) {
    const std::optional<graph::BranchId> earlier = tensor ? std::exchange(used_in[tensor], branch) : std::nullopt;
    if (earlier && (*earlier == branch || !is_gear(*earlier) || !is_gear(branch))) shared_.insert(tensor);
  };
  std::for_each(whole.outputs.begin(), whole.outputs.end(), count_user);
  for (const graph::Constant& constant : whole.constants) shared_.insert(constant.tensor);
  for (const Node& node : whole.nodes) {
    branch = node.branch;
    std::for_each(node.inputs.begin(), node.inputs.end(), count_user);
    if (!node.has_own_kernels()) continue;
    if (node.launches.empty()) whole.kernels.try_emplace(graph::kernel_of(node));
    for (size_t at = 0; at < node.launches.size(); ++at) whole.kernels.try_emplace(graph::kernel_of(node, at));
  }
}

std::vector<NodeId> Inliner::new_ids(const std::vector<NodeId>& old_ids) const {
  std::vector<NodeId> ids;
  for (const NodeId old : old_ids) ids.insert(ids.end(), ends_[old].begin(), ends_[old].end());
  return ids;
}

NodeId Inliner::add_node(Node node) {
  if (node.view && !node.opaque && !graph::is_gear_view(whole_, node))
    shared_.insert({node.inputs[0], node.outputs[0]});
  return whole_.nodes.add(std::move(node));
}

// Lifting has given another compiler's ops such a copy already. One of omc's gets it only where the bytes are needed
// again, so that a part may still update the caller's buffer.
void Inliner::copy_overwritten_inputs(Node& node, const graph::Graph& part) {
  const std::set<TensorId> overwritten = aliased_tensors(part);
  for (size_t at = 0; at < node.inputs.size(); ++at) {
    TensorId& given = node.inputs[at];
    const std::optional<graph::Placement>& placement = whole_.tensors[given].placement;
    if (!overwritten.contains(part.inputs[at]) || !(shared_.contains(given) || (placement && placement->shared)))
      continue;
    given = graph::add_copy(whole_, fmt::format("{}/input_{}", node.name, at), given, node.branch);
    whole_.nodes.back().after = new_ids(node.after);
  }
}

void Inliner::keep(Node node) {
  node.after = new_ids(node.after);
  ends_.push_back({add_node(std::move(node))});
}

void Inliner::replace(Node node, const graph::Graph& part) {
  copy_overwritten_inputs(node, part);
  const std::string prefix = node.name + "/";
  const auto first_buffer = static_cast<uint32_t>(whole_.buffers.size());
  const auto first_node = static_cast<uint32_t>(whole_.nodes.size());
  const TensorMap tensors = add_tensors(node, part, first_buffer);
  const std::map<std::string, std::string> kernels = add_kernels(part, prefix);
  add_scopes(part, prefix);
  add_model_attrs(part);
  whole_.buffers.insert(whole_.buffers.end(), part.buffers.begin(), part.buffers.end());

  const uint32_t first_branch = std::exchange(whole_.branch_count, whole_.branch_count + part.branch_count);
  const auto moved = [&](graph::BranchId id) { return id ? graph::BranchId(first_branch + id.index()) : node.branch; };
  const Rim rim(part);
  const std::vector<NodeId> before = new_ids(node.after);
  std::vector<NodeId> ends;
  for (const NodeId id : part.nodes.ids()) {
    Node inner = part.nodes[id];
    rename(inner, prefix, kernels);
    if (inner.stream.empty() && !inner.view && !inner.copy && !inner.chooses()) inner.stream = node.stream;
    inner.branch = moved(inner.branch);
    for (graph::BranchId& branch : inner.branches) branch = moved(branch);
    for (TensorId& input : inner.inputs) input = input ? tensors[input] : TensorId();
    for (TensorId& output : inner.outputs) output = tensors[output];
    for (NodeId& earlier : inner.after) earlier = NodeId(first_node + earlier.index());
    if (rim.is_first[id]) inner.after.insert(inner.after.end(), before.begin(), before.end());
    if (inner.opaque && !inner.opaque->workspaces.empty()) {
      graph::OpaqueOp op = *inner.opaque;
      for (program::BufferId& buffer : op.workspaces) buffer = shifted(buffer, first_buffer);
      inner.opaque = std::make_shared<graph::OpaqueOp>(std::move(op));
    }
    const NodeId added = add_node(std::move(inner));
    if (rim.is_last[id]) ends.push_back(added);
  }
  // An output that is one of the part's inputs or constants, or that it returns twice, has another name already.
  for (size_t at = 0; at < node.outputs.size(); ++at) {
    if (tensors[part.outputs[at]] == node.outputs[at]) continue;
    Node view{.name = fmt::format("{}output_{}", prefix, at), .op = "Identity"};
    view.inputs = {tensors[part.outputs[at]]};
    view.outputs = {node.outputs[at]};
    view.view = true;
    view.branch = node.branch;
    add_node(std::move(view));
  }
  ends_.push_back(ends.empty() ? before : ends);
}

// At a join both sides name one tensor, so nothing is copied.
Inliner::TensorMap Inliner::add_tensors(const Node& node, const graph::Graph& part, uint32_t first_buffer) {
  TensorMap map(part.tensors.size());
  for (size_t at = 0; at < node.inputs.size(); ++at) {
    const TensorId given = map[part.inputs[at]] = node.inputs[at];
    const graph::Tensor& port = part.tensors[part.inputs[at]];
    if (!port.opaque) continue;
    const bool is_input = std::find(whole_.inputs.begin(), whole_.inputs.end(), given) != whole_.inputs.end();
    const graph::OpaqueOp* settings = whole_.tensors[given].opaque.get();
    if (!is_input || (settings != nullptr && settings != port.opaque.get())) {
      fail("input {} takes a raw image for AIPP, so {} must be an input of the graph that no other model takes", at,
           quote(whole_.tensors[given].name));
    }
  }
  const IdVector<TensorId, NodeId> producer = graph::producers(part);
  for (size_t at = 0; at < node.outputs.size(); ++at) {
    if (producer[part.outputs[at]] && !map[part.outputs[at]]) map[part.outputs[at]] = node.outputs[at];
  }
  for (const TensorId id : part.tensors.ids()) {
    const graph::Tensor& inner = part.tensors[id];
    if (!map[id]) map[id] = whole_.tensors.add({node.name + "/" + inner.name, inner.type});
    graph::Tensor& outer = whole_.tensors[map[id]];
    if (!inner.placement || outer.placement) continue;
    outer.opaque = inner.opaque;
    outer.placement = inner.placement;
    outer.placement->buffer = shifted(inner.placement->buffer, first_buffer);
  }
  for (const graph::Constant& constant : part.constants)
    whole_.constants.push_back({map[constant.tensor], constant.data});
  return map;
}

// Returns the name in the whole for each name in the part.
std::map<std::string, std::string> Inliner::add_kernels(const graph::Graph& part, const std::string& prefix) {
  std::map<std::string, std::string> names;
  for (const auto& [name, kernel] : part.kernels) {
    // A SuperKernel finds its binary by its own name.
    const bool of_super_kernel = !kernel.fingerprint.empty();
    names[name] = graph::add_kernel(whole_, of_super_kernel ? prefix + name : name, kernel);
  }
  const auto keep_unlinked = [&](const graph::KernelCall& call) {
    if (call.kernel.empty() || call.builtin || names.contains(call.kernel)) return;
    names[call.kernel] = graph::add_kernel(whole_, call.kernel, {});
  };
  for (const Node& node : part.nodes) {
    keep_unlinked(node.call);
    for (const graph::DeclaredLaunch& launch : node.launches) keep_unlinked(launch.call);
  }
  return names;
}

void Inliner::add_scopes(const graph::Graph& part, const std::string& prefix) {
  for (const auto& [name, settings] : part.super_kernels) {
    graph::ScopeSettings& added = whole_.super_kernels[prefix + name] = settings;
    add_prefix(prefix, added.piece_of);
  }
}

void Inliner::add_model_attrs(const graph::Graph& part) {
  // Unless the description says otherwise, the whole is to load wherever its parts did.
  if (!states_cann_version_ && part.cann_version) {
    whole_.cann_version = std::min(*part.cann_version, whole_.cann_version.value_or(*part.cann_version));
  }
  for (const Attr& attr : part.model_attrs) {
    const auto same_name = [&](const Attr& other) { return other.name == attr.name; };
    const auto found = std::find_if(whole_.model_attrs.begin(), whole_.model_attrs.end(), same_name);
    const auto* more = std::get_if<std::vector<std::string>>(&attr.value);
    if (found == whole_.model_attrs.end()) {
      whole_.model_attrs.push_back(attr);
    } else if (auto* list = std::get_if<std::vector<std::string>>(&found->value); list != nullptr && more != nullptr) {
      list->insert(list->end(), more->begin(), more->end());
      sort_unique(*list);
    } else if (found->value != attr.value) {
      fail("its model has another {} than an earlier one, so the two are not for one chip", attr.name);
    }
  }
}

}  // namespace omc::passes
