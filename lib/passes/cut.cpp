#include <algorithm>
#include <map>
#include <set>

#include "graph/opaque.h"
#include "graph/sort.h"
#include "om/source_nodes.h"
#include "passes/passes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using graph::Node;
using graph::NodeId;
using graph::TensorId;

// Whether this output of the node is that output of the source model's node.
bool is_source_output(const Node& node, uint32_t port, std::string_view source, uint64_t index) {
  if (!node.opaque) return node.sources.size() == 1 && node.sources[0] == source && port == index;
  const std::optional<om::SourceOutput> found = om::source_output(node.opaque->op, port);
  return found && found->node == source && found->port == index;
}

class Finder {
 public:
  explicit Finder(const graph::Graph& graph) : graph_(graph) {}

  TensorId find(std::string_view entry) const {
    for (const TensorId output : graph_.outputs) {
      if (graph_.tensors[output].name == entry) return output;
    }
    const size_t colon = entry.rfind(':');
    const std::optional<uint64_t> index =
        colon == std::string_view::npos ? std::nullopt : parse_unsigned(entry.substr(colon + 1));
    const std::string_view op = index ? entry.substr(0, colon) : entry;
    if (!index) fail("it is neither an output's name nor OP:INDEX{}", suggestion(entry, ":0"));
    if (const TensorId tensor = by_op_name(op, *index)) return tensor;
    if (const TensorId tensor = by_source_node(op, *index)) return tensor;
    for (const Node& node : graph_.nodes) {
      if (node.sources.size() < 2 || std::find(node.sources.begin(), node.sources.end(), op) == node.sources.end())
        continue;
      fail("{} lies inside the fused op {}, so its result is never in memory; name {} for the result of the whole",
           quote(op), quote(node.name), quote(node.name + ":0"));
    }
    fail("the model has no op {}{}", quote(op), suggestion(entry, fmt::format(":{}", *index)));
  }

 private:
  TensorId by_op_name(std::string_view name, uint64_t index) const {
    const auto node =
        std::find_if(graph_.nodes.begin(), graph_.nodes.end(), [&](const Node& one) { return one.name == name; });
    if (node == graph_.nodes.end()) return {};
    if (index >= node->outputs.size()) fail("op {} has {}", quote(name), count_of(node->outputs.size(), "output"));
    return node->outputs[index];
  }

  // The first one is where the node's result is computed. Later ones are conversions of it.
  TensorId by_source_node(std::string_view source, uint64_t index) const {
    for (const Node& node : graph_.nodes) {
      for (uint32_t port = 0; port < node.outputs.size(); ++port) {
        if (is_source_output(node, port, source, index)) return node.outputs[port];
      }
    }
    return {};
  }

  std::string suggestion(std::string_view entry, std::string_view index) const {
    std::vector<std::string> entries;
    for (const TensorId output : graph_.outputs) entries.push_back(graph_.tensors[output].name);
    for (const Node& node : graph_.nodes) {
      entries.push_back(node.name + std::string(index));
      for (const std::string& source : node.sources) entries.push_back(source + std::string(index));
    }
    const std::string hint = did_you_mean(entry, std::vector<std::string_view>(entries.begin(), entries.end()));
    return hint.empty() ? "; `omc dump` lists the ops" : hint;
  }

  const graph::Graph& graph_;
};

// An order alone keeps no node. The exception is an atomic clean, whose zeros the later node adds into.
IdVector<NodeId, bool> needed_nodes(const graph::Graph& graph) {
  const IdVector<TensorId, NodeId> producer = graph::producers(graph);
  IdVector<NodeId, bool> needed(graph.nodes.size());
  const auto need = [&](TensorId tensor) {
    if (tensor && producer[tensor]) needed[producer[tensor]] = true;
  };
  std::for_each(graph.outputs.begin(), graph.outputs.end(), need);
  for (size_t at = graph.nodes.size(); at-- > 0;) {
    const Node& node = graph.nodes[NodeId(at)];
    if (!needed[NodeId(at)]) continue;
    std::for_each(node.inputs.begin(), node.inputs.end(), need);
    for (const NodeId earlier : node.after) {
      const graph::OpaqueOp* other = graph.nodes[earlier].opaque.get();
      if (other != nullptr && other->op.kind() == om::OpKind::Clear && !node.outputs.empty()) needed[earlier] = true;
    }
  }
  return needed;
}

// A SuperKernel's binary runs all its members, so they stay or go together.
void check_whole_super_kernels(const graph::Graph& graph, const IdVector<NodeId, bool>& needed) {
  std::map<std::string_view, NodeId> first_member;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (node.super_kernel.empty()) continue;
    const NodeId first = first_member.try_emplace(node.super_kernel, id).first->second;
    if (needed[first] == needed[id]) continue;
    fail(
        "--out_nodes: the cut needs {} but not {}, and both are members of one SuperKernel; name an output of that too",
        quote(graph.nodes[needed[id] ? id : first].name), quote(graph.nodes[needed[id] ? first : id].name));
  }
}

void drop_unneeded(graph::Graph& graph) {
  const IdVector<NodeId, bool> needed = needed_nodes(graph);
  check_whole_super_kernels(graph, needed);
  IdVector<NodeId, NodeId> new_id(graph.nodes.size());
  IdVector<NodeId, Node> kept;
  std::set<std::string> scopes;
  for (const NodeId id : graph.nodes.ids()) {
    if (!needed[id]) continue;
    Node& node = kept[new_id[id] = kept.add(std::move(graph.nodes[id]))];
    for (NodeId& earlier : node.after) earlier = new_id[earlier];
    std::erase(node.after.edit(), NodeId());
    scopes.insert(node.super_kernel);
  }
  graph.nodes = std::move(kept);
  const IdVector<TensorId, bool> is_read = graph::read_tensors(graph);
  std::erase_if(graph.inputs, [&](TensorId input) { return !is_read[input]; });
  std::erase_if(graph.constants, [&](const graph::Constant& constant) { return !is_read[constant.tensor]; });
  std::erase_if(graph.super_kernels, [&](const auto& scope) { return !scopes.contains(scope.first); });
  std::erase_if(graph.kernels, [&](const auto& kernel) {
    return !kernel.second.fingerprint.empty() && !scopes.contains(kernel.first);
  });
}

// Lowering makes an alias wait for the readers of what it overwrites, and so for these copies.
void copy_aliased_outputs(graph::Graph& graph) {
  const std::set<TensorId> aliased = aliased_tensors(graph);
  std::map<TensorId, TensorId> copies;
  for (TensorId& output : graph.outputs) {
    if (!aliased.contains(output)) continue;
    if (!copies.contains(output)) copies[output] = add_output_copy(graph, output);
    output = copies[output];
  }
}

}  // namespace

graph::Graph cut_to(graph::Graph graph, std::string_view out_nodes) {
  if (graph.branch_count > 0) fail("--out_nodes cannot cut an .om with gears or branches; cut its source instead");
  Diagnostics faults;
  std::vector<TensorId> outputs;
  for (const std::string_view typed : split(out_nodes, ';')) {
    std::vector<std::string> fields;
    for (const std::string_view field : split(typed, ':')) fields.emplace_back(trim(field));
    const std::string entry = join(fields, ":");
    if (entry.empty()) continue;
    faults.attempt("--out_nodes: " + quote(entry), [&] {
      const TensorId found = outputs.emplace_back(Finder(graph).find(entry));
      // The caller will look for a new output of another compiler's op under the name that it asked for.
      const bool is_new = std::find(graph.outputs.begin(), graph.outputs.end(), found) == graph.outputs.end();
      const auto has_name = [&](const graph::Tensor& other) { return other.name == entry; };
      if (is_new && graph.opaque_file && std::none_of(graph.tensors.begin(), graph.tensors.end(), has_name))
        graph.tensors[found].name = entry;
    });
  }
  faults.throw_errors();
  if (outputs.empty()) fail("--out_nodes names nothing");
  graph.outputs = std::move(outputs);
  drop_unneeded(graph);
  copy_aliased_outputs(graph);
  return graph;
}

}  // namespace omc::passes
