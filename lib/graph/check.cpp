#include "graph/check.h"

#include <algorithm>
#include <set>

#include "graph/branches.h"
#include "graph/names.h"
#include "graph/sort.h"
#include "support/limits.h"
#include "support/name_index.h"
#include "support/text.h"

namespace omc::graph {
namespace {

constexpr size_t kMostSuggestions = 10;  // each takes a pass over the scopes

void check_size(const Graph& graph, Problems& problems) {
  size_t launches = 0;
  size_t buffers = graph.tensors.size();
  for (const Node& node : graph.nodes) {
    launches += std::max<size_t>(node.launches.size(), 1);
    buffers += node.workspaces.size();
  }
  if (launches > limits::kNodes) {
    problems.in_file(fmt::format("{} nodes and launches are beyond the limit of {}", launches, limits::kNodes));
  }
  if (buffers > limits::kBuffers) {
    problems.in_file(fmt::format("{} tensors and workspaces are beyond the limit of {}", buffers, limits::kBuffers));
  }
  if (graph.nodes.empty() && graph.outputs.empty() && problems.count() == 0) {
    problems.in_file("the graph has no nodes and no outputs, so there is nothing to compile");
  }
}

void check_node_names(const Graph& graph, Problems& problems) {
  NameIndex<NodeId> names(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) names.add(graph.nodes[id].name, id);
  if (!names.has_repeats()) return;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    const NodeId first = node.name.empty() ? id : names.find(node.name);
    if (first == id) continue;
    problems.in_node(
        id, node, fmt::format("duplicate name: nodes {} and {} both have it; rename one", first.index(), id.index()));
  }
}

// A scope needs no entry in `super_kernels`, so a slip in its name would quietly start another, without the options.
// Returns the entries that were meant.
std::set<std::string_view> warn_of_scope_slips(const Graph& graph, Problems& problems) {
  std::set<std::string_view> missed;
  std::map<std::string, std::string_view> declared;
  for (const auto& [name, scope] : graph.super_kernels) declared.emplace(lowercase(trim(name)), name);
  for (const Node& node : graph.nodes) {
    if (node.super_kernel.empty() || graph.super_kernels.contains(node.super_kernel.get())) continue;
    const auto meant = declared.find(lowercase(trim(node.super_kernel)));
    if (meant == declared.end()) continue;
    problems.diagnostics().warn("{}: node {}: {} is a SuperKernel scope of its own; did you mean {}?", problems.file(),
                                quote(node.name), quote(node.super_kernel), quote(meant->second));
    missed.insert(meant->second);
  }
  return missed;
}

// Options that reach no node are most likely meant for a scope that has none.
void warn_of_scopes(const Graph& graph, Problems& problems) {
  if (graph.super_kernels.empty()) return;
  const std::set<std::string_view> reported = warn_of_scope_slips(graph, problems);
  if (problems.count() != 0) return;  // a node with an error may lack its scope
  std::set<std::string_view> named;
  for (const Node& node : graph.nodes) {
    if (!node.super_kernel.empty()) named.insert(node.super_kernel);
  }
  std::vector<std::string_view> undeclared;
  for (const std::string_view name : named) {
    if (!graph.super_kernels.contains(name)) undeclared.push_back(name);
  }
  size_t count = 0;
  for (const auto& [name, scope] : graph.super_kernels) {
    if (named.contains(name) || reported.contains(name)) continue;
    problems.diagnostics().warn("{}: no node names the scope {} of 'super_kernels', so its entry has no effect{}",
                                problems.file(), quote(name),
                                ++count <= kMostSuggestions ? did_you_mean(name, undeclared) : "");
  }
}

class TensorChecker {
 public:
  TensorChecker(const Graph& graph, Problems& problems)
      : graph_(graph),
        problems_(problems),
        producer_(producers(graph)),
        names_(graph.tensors.size()),
        earlier_errors_(problems.count() != 0) {}

  void run() {
    index_names();
    for (const TensorId input : graph_.inputs) check(input);
    for (const Constant& constant : graph_.constants) {
      if (graph_.tensors[constant.tensor].placement) continue;
      check(constant.tensor);
      const TensorType& type = graph_.tensors[constant.tensor].type;
      if (earlier_errors_ || type.known_bytes().value_or(constant.data.size()) == constant.data.size()) continue;
      report(constant.tensor, fmt::format("{} takes {} bytes, but its data has {}", to_string(type), type.bytes(),
                                          constant.data.size()));
    }
    for (const Node& node : graph_.nodes) {
      for (const TensorId output : node.outputs) check(output);
    }
  }

 private:
  // In the order of the checks, so that of two tensors with one name the later is blamed.
  void index_names() {
    const auto add = [&](TensorId id) {
      if (!graph_.tensors[id].placement) names_.add(graph_.tensors[id].name, id);
    };
    std::for_each(graph_.inputs.begin(), graph_.inputs.end(), add);
    for (const Constant& constant : graph_.constants) add(constant.tensor);
    for (const Node& node : graph_.nodes) std::for_each(node.outputs.begin(), node.outputs.end(), add);
  }

  void check(TensorId id) {
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.placement) return;  // another compiler made it, by rules of its own
    if (const auto fault = name_fault(tensor.name)) {
      report(id, "its name " + *fault);
    } else if (const TensorId first = names_.has_repeats() ? names_.find(tensor.name) : id; first != id) {
      const NodeId other = producer_[first];
      report(id, fmt::format("duplicate name: {} has it too; rename one",
                             other ? "an output of node " + quote(graph_.nodes[other].name) : "an input or constant"));
    }
    if (bits_of(tensor.type.dtype) == 0) {
      // A reader leaves a type unset after an error, and so does shape inference downstream of one.
      if (!earlier_errors_) report(id, "it has no dtype and shape; give them, or an --op_plugin that infers them");
      return;
    }
    try {
      tensor.type.elements();
      check_format(tensor.type.format);
    } catch (const Error& error) {
      report(id, error.what());
    }
  }

  void report(TensorId id, std::string_view message) {
    const std::string text = fmt::format("tensor {}: {}", quote(graph_.tensors[id].name), message);
    if (const NodeId node = producer_[id]) {
      problems_.in_node(node, graph_.nodes[node], text);
    } else {
      problems_.in_file(text);
    }
  }

  const Graph& graph_;
  Problems& problems_;
  IdVector<TensorId, NodeId> producer_;
  NameIndex<TensorId> names_;
  bool earlier_errors_;
};

}  // namespace

void check(const Graph& graph, Problems& problems) {
  check_size(graph, problems);
  TensorChecker(graph, problems).run();
  check_node_names(graph, problems);
  warn_of_scopes(graph, problems);
  check_branches(graph, problems);
  for (const NodeId id : graph.nodes.ids()) {
    if (!problems.is_incomplete(id) && !graph.nodes[id].opaque) check_node(graph, id, problems);
  }
}

}  // namespace omc::graph
