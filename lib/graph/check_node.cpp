#include <algorithm>
#include <set>

#include "graph/check.h"
#include "graph/names.h"
#include "om/kinds.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::graph {
namespace {

// The first of the fields from `kernel` to `tiling_key` that is set, or null.
const char* first_field_set(const KernelCall& call, bool with_estimates) {
  if (!call.kernel.empty()) return "kernel";
  if (call.builtin) return "builtin";
  if (!call.collective.empty()) return "collective";
  if (call.args) return "args";
  if (!call.tiling.empty()) return "tiling";
  if (call.tiling_key) return "tiling_key";
  if (call.traits.ratio != Ratio()) return "ratio";
  if (call.traits.synchronises) return "synchronises";
  if (call.traits.schedule_mode != 0) return "schedule_mode";
  if (call.traits.local_memory != 0) return "local_memory";
  if (!with_estimates) return nullptr;
  return call.core ? "core" : call.block_dim ? "block_dim" : call.cost_us ? "cost_us" : nullptr;
}

// The same for all fields that only a node with a task can have.
const char* first_task_field(const Node& node, bool with_estimates) {
  if (!node.launches.empty()) return "launches";
  if (!node.attached_streams.empty()) return "attached_streams";
  if (!node.workspaces.empty()) return "workspaces";
  if (!node.fills.empty()) return "fills";
  if (!node.in_place.empty()) return "in_place";
  return node.alias.empty() ? first_field_set(node.call, with_estimates) : "alias";
}

class NodeChecker {
 public:
  NodeChecker(const Graph& graph, NodeId id, Problems& problems)
      : graph_(graph), id_(id), node_(graph.nodes[id]), problems_(problems) {}

  void run() {
    check_names();
    check_call(node_.call);
    for (const uint64_t size : node_.workspaces) {
      if (size <= limits::kTensorBytes) continue;
      error("a workspace of {} bytes is beyond the limit of {}", size, byte_size(limits::kTensorBytes));
    }
    if (node_.view) check_view();
    if (node_.model || node_.copy) check_without_kernel(node_.model ? "model" : "copy");
    if (node_.copy) check_copy();
    if (node_.chooses()) check_choice();
    if (!node_.opaque_op.empty()) error("'opaque' names an op of a file, but the description has no 'opaque' file");
    if (!node_.view && node_.view_offset != 0) error("'view_offset' needs \"view\": true");
    for (const PortPair pair : node_.in_place) check_pair("in_place", pair);
    if (!node_.alias.empty()) check_aliases();
    if (!node_.fills.empty()) check_fills();
    if (!node_.launches.empty()) check_launches();
  }

 private:
  template <typename... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) {
    const std::string within = launch_ ? launch_label(node_.launches[*launch_].name, *launch_) + ": " : "";
    problems_.in_node(id_, node_, within + fmt::format(format, std::forward<Args>(args)...));
  }

  void check_name(std::string_view what, std::string_view name) {
    if (const auto fault = name_fault(name)) error("{} {}", what, *fault);
  }

  void check_names() {
    check_name("its name", node_.name);
    check_name("its op type", node_.op);
    if (is_reserved_op(node_.op) && !node_.chooses() && !(node_.copy && node_.op == om::op_type::kCopy)) {
      error("the op type {} is reserved: the runtime's loader gives it a meaning that omc does not support",
            quote(node_.op));
    }
    if (!node_.stream.empty()) check_name("its stream label", node_.stream);
    if (!node_.super_kernel.empty()) check_name("its SuperKernel scope", node_.super_kernel);
    for (const std::string& key : node_.attached_streams) check_name("a key in 'attached_streams'", key);
    for (const Attr& attr : node_.attrs) {
      check_name("the name of an attribute", attr.name);
      if (is_reserved_attr(attr.name)) {
        error("the attribute name {} is reserved for the runtime's loader; rename it", quote(attr.name));
      }
    }
  }

  void check_call(const KernelCall& call) {
    if (!call.kernel.empty()) check_name("its kernel's name", call.kernel);
    if (!call.collective.empty()) check_name("the group of its 'collective'", call.collective);
    if (call.block_dim && (*call.block_dim == 0 || *call.block_dim > limits::kBlockDim)) {
      error("'block_dim': expected 1 to {}, found {}", limits::kBlockDim, *call.block_dim);
    }
    if (call.cost_us && !(*call.cost_us >= 0 && *call.cost_us <= limits::kCostUs)) {
      error("'cost_us': expected 0 to {}, found {}", limits::kCostUs, *call.cost_us);
    }
    if (call.traits.ratio != Ratio() && call.core != Core::Mix) error(R"('ratio' needs "core": "mix")");
    if (call.traits != LaunchTraits() && (call.core == Core::AiCpu || call.builtin)) {
      error("'synchronises', 'schedule_mode' and 'local_memory' are for the AI cores, and its core is aicpu");
    }
  }

  // Reports unless `output` fits into `input` from `offset` on.
  void check_fit(std::string_view what, TensorId output, TensorId input, uint64_t offset) {
    const Tensor& inner = graph_.tensors[output];
    const Tensor& outer = graph_.tensors[input];
    const std::optional<uint64_t> needed = inner.type.known_bytes();
    const std::optional<uint64_t> room = outer.type.known_bytes();
    if (!needed || !room || (offset <= *room && *needed <= *room - offset)) return;
    error("'{}': the output {} takes {} bytes{}, but the input {} has only {}", what, quote(inner.name), *needed,
          offset == 0 ? "" : fmt::format(" from offset {}", offset), quote(outer.name), *room);
  }

  void check_view() {
    if (node_.inputs.empty() || !node_.inputs[0]) {
      error("a view needs a first input");
    } else if (node_.outputs.size() != 1) {
      error("a view has one output, found {}", node_.outputs.size());
    } else {
      check_fit("view", node_.outputs[0], node_.inputs[0], node_.view_offset);
    }
    if (const char* field = first_task_field(node_, false)) error("a view has no task, so it cannot have '{}'", field);
  }

  bool has_kernel_fields() const {
    return node_.view || !node_.attrs.empty() || !node_.super_kernel.empty() ||
           first_task_field(node_, true) != nullptr;
  }

  void check_choice() {
    if (has_kernel_fields() || node_.model || node_.copy || !node_.stream.empty())
      error("a node with 'branches' has no kernel of its own, so it takes only 'inputs', 'outputs' and 'after'");
  }

  void check_without_kernel(std::string_view key) {
    if (has_kernel_fields() || (node_.model && node_.copy))
      error("a node with '{}' has no kernel of its own, so it takes only 'inputs', 'outputs', 'after' and 'stream'",
            key);
  }

  void check_copy() {
    if (node_.op != om::op_type::kCopy || node_.inputs.size() != 1 || !node_.inputs[0] || node_.outputs.size() != 1) {
      error("a copy has the op type {}, one input and one output", om::op_type::kCopy);
    } else if (graph_.tensors[node_.inputs[0]].type.known_bytes() !=
               graph_.tensors[node_.outputs[0]].type.known_bytes()) {
      error("the input and the output of a copy must have the same number of bytes");
    }
  }

  void check_pair(std::string_view what, PortPair pair) {
    if (pair.output >= node_.outputs.size() || pair.input >= node_.inputs.size()) {
      error("'{}': the pair [{}, {}] is out of range: it is [output, input], and the node has {} and {}", what,
            pair.output, pair.input, count_of(node_.outputs.size(), "output"), count_of(node_.inputs.size(), "input"));
    } else if (!node_.inputs[pair.input]) {
      error("'{}': input {} is absent", what, pair.input);
    } else {
      check_fit(what, node_.outputs[pair.output], node_.inputs[pair.input], 0);
    }
  }

  void check_aliases() {
    std::set<uint32_t> outputs;
    std::set<uint32_t> inputs;
    for (const PortPair pair : node_.alias) {
      check_pair("alias", pair);
      if (!outputs.insert(pair.output).second) {
        error("'alias': output {} is in two pairs; it can lie in one place only", pair.output);
      } else if (!inputs.insert(pair.input).second) {
        error("'alias': input {} is in two pairs, so two outputs would overwrite each other", pair.input);
      }
    }
    for (const PortPair pair : node_.in_place) {
      if (outputs.contains(pair.output)) {
        error("output {} is in both 'alias' and 'in_place'; keep one", pair.output);
      } else if (inputs.contains(pair.input)) {
        error("input {} is in both 'alias' and 'in_place'; keep one", pair.input);
      }
    }
  }

  void check_fills() {
    std::set<std::string> targets;
    for (const Fill& fill : node_.fills) {
      const size_t count = fill.of_workspace ? node_.workspaces.size() : node_.outputs.size();
      const auto is_target = [&](PortPair alias) { return !fill.of_workspace && alias.output == fill.port; };
      if (fill.port >= count) {
        error("'fills': there is no {}; the node has {}", fill.target(), count);
      } else if (!targets.insert(fill.target()).second) {
        error("'fills': {} is named twice", fill.target());
      } else if (std::any_of(node_.alias.begin(), node_.alias.end(), is_target)) {
        error("'fills': {} is an alias, so filling it would destroy an input", fill.target());
      }
    }
  }

  void check_launches() {
    if (const char* field = first_field_set(node_.call, true)) {
      error("'{}' cannot stand beside 'launches', which take the place of the node's own kernel", field);
    }
    if (std::all_of(node_.launches.begin(), node_.launches.end(),
                    [](const DeclaredLaunch& launch) { return launch.attached_stream.has_value(); })) {
      error("no launch is on the node's main stream; at least one must have no attached stream");
    }
    std::set<std::string_view> names;
    for (size_t at = 0; at < node_.launches.size(); ++at) {
      launch_ = at;
      const DeclaredLaunch& launch = node_.launches[at];
      if (!launch.name.empty()) {
        check_name("its name", launch.name);
        if (!names.insert(launch.name).second) error("duplicate name: an earlier launch has it too; rename one");
      }
      check_launch(launch, at);
    }
    launch_.reset();
  }

  void check_launch(const DeclaredLaunch& launch, size_t position) {
    check_call(launch.call);
    if (launch.attached_stream) check_name("the key of its 'attached_stream'", *launch.attached_stream);
    if (!launch.call.args || trim(*launch.call.args).empty()) error("it has no 'args'; a launch takes at least one");
    std::set<uint32_t> seen;
    for (const uint32_t before : launch.after) {
      const auto label = [&] {
        return launch_label(before < node_.launches.size() ? node_.launches[before].name : "", before);
      };
      if (before == position) {
        error("'after': a launch cannot depend on itself");
      } else if (before > position) {
        error("'after': {} is not declared yet; a launch can depend on earlier ones only", label());
      } else if (!seen.insert(before).second) {
        error("'after': {} is named twice", label());
      }
    }
    check_reads(launch.read_only_outputs, "o", node_.outputs.size(), "output");
    check_reads(launch.read_only_workspaces, "ws", node_.workspaces.size(), "workspace");
  }

  void check_reads(const std::vector<uint32_t>& positions, std::string_view prefix, size_t count,
                   std::string_view noun) {
    for (const uint32_t at : positions) {
      if (at >= count) error("'reads': there is no {}{}; the node has {}", prefix, at, count_of(count, noun));
    }
  }

  const Graph& graph_;
  NodeId id_;
  const Node& node_;
  Problems& problems_;
  std::optional<size_t> launch_;  // the one being checked
};

}  // namespace

void check_node(const Graph& graph, NodeId id, Problems& problems) { NodeChecker(graph, id, problems).run(); }

}  // namespace omc::graph
