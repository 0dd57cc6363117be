#include <algorithm>
#include <map>
#include <set>

#include "graph/collectives.h"
#include "graph/opaque.h"
#include "lift/ports.h"
#include "lift/understood.h"
#include "passes/passes.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::passes {
namespace {

using graph::Node;
using graph::NodeId;
using graph::TensorId;

// Whether the node says something that is compiled into another compiler's op, and that an export therefore lacks.
bool states_fixed_field(const Node& node) {
  const graph::KernelCall& call = node.call;
  return call.args || !call.tiling.empty() || call.tiling_key || call.builtin || !node.attrs.empty() ||
         call.traits != LaunchTraits{.ratio = call.traits.ratio} || !node.launches.empty() ||
         !node.attached_streams.empty() || !node.workspaces.empty() || !node.fills.empty() || !node.alias.empty() ||
         !node.in_place.empty() || !node.super_kernel.empty();
}

// All that an export of another compiler's file states, as lines. The order of nodes and constants does not count,
// except among the collectives of a group.
class Outline {
 public:
  explicit Outline(const graph::Graph& graph) : graph_(graph) {
    lines.insert(fmt::format("{} -> {}", tensors(graph.inputs), tensors(graph.outputs)));
    for (const graph::Constant& constant : graph.constants)
      lines.insert(tensors({constant.tensor}) + sha256(constant.data));
    for (const Node& node : graph.nodes) lines.insert(line_of(node));
    const graph::CollectiveOrder collectives(graph);
    for (const NodeId id : graph.nodes.ids()) {
      for (const auto& edge : collectives.into(id))
        lines.insert(graph.nodes[id].name + " follows " + graph.nodes[edge.earlier].name);
    }
  }

  std::multiset<std::string> lines;

 private:
  std::string tensors(const std::vector<TensorId>& ids) const {
    std::string text;
    for (const TensorId id : ids)
      text += id ? graph_.tensors[id].name + lift::with_layout(graph_.tensors[id].type) + '\0' : "-";
    return text;
  }

  std::string line_of(const Node& node) const {
    std::string text = fmt::format("{} {} {} {} {} {} {} {}", node.name, node.op,
                                   node.opaque ? node.opaque->op.name : node.opaque_op.get(), tensors(node.inputs),
                                   tensors(node.outputs), node.stream, node.view_offset, states_fixed_field(node));
    std::set<std::string_view> earlier;
    for (const NodeId id : node.after) earlier.insert(graph_.nodes[id].name);
    for (const std::string_view name : earlier) text += fmt::format(" after {}", name);
    if (node.view || node.copy) return text;
    const graph::KernelCall& call = node.call;
    text += fmt::format(" {} {} {} {}", call.block_dim.value_or(0), call.cost_us.value_or(-1),
                        name_of(call.core.value_or(Core::Aiv)), call.collective);
    const graph::Kernel& code = graph_.kernel(call.kernel);
    if (!code.binary) return text;
    return text +
           fmt::format(" {} {} {}", code.symbol.empty() ? call.kernel : code.symbol, code.magic, sha256(*code.binary));
  }

  const graph::Graph& graph_;
};

class Attacher {
 public:
  Attacher(graph::Graph& described, const graph::Graph& lifted) : graph_(described), lifted_(lifted) {
    for (const Node& node : lifted.nodes) {
      if (node.opaque || node.copy) originals_.emplace(node.name, &node);
    }
    for (const NodeId id : graph_.nodes.ids()) by_op_.emplace(graph_.nodes[id].opaque_op, id);
  }

  void attach(NodeId id) {
    Node& node = graph_.nodes[id];
    const auto found = originals_.find(node.copy ? node.name : node.opaque_op.get());
    if (node.copy && found == originals_.end()) return;
    if (found == originals_.end() || found->second->copy != node.copy)
      fail("'opaque': the file has no op {}", quote(node.opaque_op));
    if (!node.copy && by_op_.at(node.opaque_op) != id)
      fail("'opaque': another node has the op {} already", quote(node.opaque_op));
    const Node& original = *found->second;
    const bool has_other_core = node.call.core && original.call.core && node.call.core != original.call.core;
    if (node.op != original.op || node.view != original.view || has_other_core || states_fixed_field(node)) {
      fail(
          "its op type, core, attributes, arguments and workspaces are those of its 'opaque' op, and it can have no "
          "alias, fill or scope; to change them, remove that key");
    }
    check_types(node.inputs, original.inputs, "input");
    check_types(node.outputs, original.outputs, "output");
    for (size_t at = 0; at < node.outputs.size(); ++at)
      graph_.tensors[node.outputs[at]].placement = lifted_.tensors[original.outputs[at]].placement;
    node.opaque = original.opaque;
    attached_.emplace_back(id, &original);
  }

  // Call it once every node has its placements.
  void check_ties(graph::Problems& problems) {
    for (const auto& [id, original] : attached_) {
      Node& node = graph_.nodes[id];
      for (size_t at = 0; at < node.inputs.size() && !node.copy; ++at) {
        if (!original->inputs[at] || !is_tied(*original, original->inputs[at])) continue;
        const std::string& name = lifted_.tensors[original->inputs[at]].name;
        const auto& was = lifted_.tensors[original->inputs[at]].placement;
        const auto& is = graph_.tensors[node.inputs[at]].placement;
        if (was ? is && is->buffer == was->buffer && is->offset == was->offset
                : graph_.tensors[node.inputs[at]].name == name)
          continue;
        problems.in_node(id, node,
                         fmt::format("input {} must stay {}: the op needs it at a fixed place among its other tensors",
                                     at, quote(name)));
      }
      for (const NodeId earlier : original->after) {
        const Node& clean = lifted_.nodes[earlier];
        if (!clean.opaque || clean.opaque->op.kind() != om::OpKind::Clear || node.outputs.empty()) continue;
        if (const auto kept = by_op_.find(clean.name); kept != by_op_.end()) {
          node.after.push_back(kept->second);
        } else {
          problems.in_node(
              id, node, fmt::format("it adds into bytes that op {} clears, so that op must stay", quote(clean.name)));
        }
      }
    }
  }

 private:
  void check_types(const std::vector<TensorId>& given, const std::vector<TensorId>& original,
                   std::string_view kind) const {
    if (given.size() != original.size())
      fail("it has {}, but its 'opaque' op has {}", count_of(given.size(), kind), original.size());
    for (size_t at = 0; at < given.size(); ++at) {
      const auto text = [](const graph::Graph& graph, TensorId id) {
        return id ? lift::with_layout(graph.tensors[id].type) : "absent";
      };
      const bool fits = given[at] && original[at]
                            ? lift::fits_port(graph_.tensors[given[at]].type, lifted_.tensors[original[at]].type)
                            : !given[at] && !original[at];
      if (!fits)
        fail("{} {} is {}, but its kernel was compiled for {}", kind, at, text(graph_, given[at]),
             text(lifted_, original[at]));
    }
  }

  // A concat by layout, an update in place and continuous inputs all rely on where the input lies.
  bool is_tied(const Node& node, TensorId input) const {
    const om::Op& op = node.opaque->op;
    const auto overwrites_it = [&](const om::PortPair& pair) { return node.inputs[pair.input] == input; };
    return node.view || lift::has_continuous_inputs(op) ||
           std::any_of(op.in_place.begin(), op.in_place.end(), overwrites_it);
  }

  graph::Graph& graph_;
  const graph::Graph& lifted_;
  std::map<std::string_view, const Node*> originals_;
  std::map<std::string, NodeId, std::less<>> by_op_;
  std::vector<std::pair<NodeId, const Node*>> attached_;
};

}  // namespace

bool is_unedited(const graph::Graph& described, const graph::Graph& lifted) {
  return (lifted.name.empty() || described.name == lifted.name) && described.cann_version == lifted.cann_version &&
         Outline(described).lines == Outline(lifted).lines;
}

graph::Graph with_opaque_parts(graph::Graph described, const graph::Graph& lifted, graph::Problems& problems) {
  described.buffers = lifted.buffers;
  described.model_attrs = lifted.model_attrs;
  described.stated_chip = lifted.stated_chip;
  // An input with AIPP is known by its name.
  for (const TensorId original : lifted.inputs) {
    const graph::Tensor& port = lifted.tensors[original];
    if (!port.opaque) continue;
    const auto is_it = [&](TensorId input) { return described.tensors[input].name == port.name; };
    const auto found = std::find_if(described.inputs.begin(), described.inputs.end(), is_it);
    if (found == described.inputs.end()) {
      problems.in_file(
          fmt::format("the input {} has AIPP settings, so it must stay, under that name", quote(port.name)));
    } else {
      described.tensors[*found] = port;
    }
  }
  Attacher attacher(described, lifted);
  for (const NodeId id : described.nodes.ids()) {
    const Node& node = described.nodes[id];
    if (!node.opaque_op.empty() || node.copy) problems.attempt(id, node, [&] { attacher.attach(id); });
  }
  attacher.check_ties(problems);
  return described;
}

}  // namespace omc::passes
