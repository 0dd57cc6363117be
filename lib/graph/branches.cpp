#include "graph/branches.h"

#include <algorithm>

#include "graph/sort.h"
#include "support/limits.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::graph {
namespace {

using NodesByBranch = IdVector<BranchId, std::vector<NodeId>>;

void append_grouped(const Graph& graph, const NodesByBranch& inner, NodeId id, std::vector<NodeId>& order) {
  for (const BranchId branch : graph.nodes[id].branches) {
    for (const NodeId member : inner[branch]) append_grouped(graph, inner, member, order);
  }
  order.push_back(id);
}

class BranchChecker {
 public:
  BranchChecker(const Graph& graph, Problems& problems)
      : graph_(graph), problems_(problems), nesting_(graph), producer_(producers(graph)) {}

  void run() {
    for (const NodeId id : graph_.nodes.ids()) {
      if (problems_.is_incomplete(id)) continue;
      try {
        check(graph_.nodes[id]);
      } catch (const Error& error) {
        problems_.in_node(id, graph_.nodes[id], error.what());
      }
    }
    try {
      for (const TensorId output : graph_.outputs) check_visible(output, {});
    } catch (const Error& error) {
      problems_.in_file(fmt::format("'outputs': {}", error.what()));
    }
  }

 private:
  const std::string& choice_around(NodeId node) const {
    return graph_.nodes[nesting_.choice_of(graph_.nodes[node].branch)].name;
  }

  void check_visible(TensorId tensor, BranchId place) const {
    const NodeId maker = tensor ? producer_[tensor] : NodeId();
    if (!maker || nesting_.encloses(graph_.nodes[maker].branch, place)) return;
    fail("tensor {} exists only inside a branch of node {}; make it an output of that node",
         quote(graph_.tensors[tensor].name), quote(choice_around(maker)));
  }

  void check(const Node& node) const {
    for (const NodeId earlier : node.after) {
      if (nesting_.encloses(graph_.nodes[earlier].branch, node.branch)) continue;
      fail("'after': node {} runs only in a branch of node {}; name that one instead",
           quote(graph_.nodes[earlier].name), quote(choice_around(earlier)));
    }
    if (node.chooses()) return check_choice(node);
    for (const TensorId input : node.inputs) check_visible(input, node.branch);
  }

  void check_choice(const Node& node) const {
    size_t depth = 1;
    for (BranchId at = node.branch; at; at = graph_.nodes[nesting_.choice_of(at)].branch) ++depth;
    // The choices inside this one would only repeat the error.
    if (depth == limits::kBranchNesting + 1) fail("gears and branches nest more than {} deep", limits::kBranchNesting);
    check_visible(node.inputs[0], node.branch);
    const bool picks_gear = graph_.gears && !node.branch;
    if (!picks_gear) check_first_input(node);
    for (size_t branch = 0; branch < node.branches.size(); ++branch) {
      for (size_t at = 0; at < node.outputs.size(); ++at) {
        const TensorId result = results_of(node, branch)[at];
        check_visible(result, node.branches[branch]);
        if (!picks_gear) check_result(node, branch, graph_.tensors[result], graph_.tensors[node.outputs[at]]);
      }
    }
  }

  void check_first_input(const Node& node) const {
    const Tensor& tensor = graph_.tensors[node.inputs[0]];
    constexpr DType kAllowed[] = {DType::Undefined, DType::Bool, DType::Uint8, DType::Int32, DType::Uint32};
    const bool is_one = std::ranges::all_of(tensor.type.shape, [](int64_t dim) { return dim == 1; });
    if (is_one && std::ranges::count(kAllowed, tensor.type.dtype) > 0) return;
    fail("its input {} is {}; a branch is picked by one element of bool, uint8, int32 or uint32", quote(tensor.name),
         to_string(tensor.type));
  }

  static void check_result(const Node& node, size_t branch, const Tensor& result, const Tensor& output) {
    const bool is_known = result.type.dtype != DType::Undefined && output.type.dtype != DType::Undefined;
    if (!is_known || (result.type.dtype == output.type.dtype && result.type.shape == output.type.shape)) return;
    fail("its output {} is {}, but '{}' gives {}, which is {}; all branches must give the same types",
         quote(output.name), to_string(output.type), branch_name(node.op, branch), quote(result.name),
         to_string(result.type));
  }

  const Graph& graph_;
  Problems& problems_;
  const Nesting nesting_;
  const IdVector<TensorId, NodeId> producer_;
};

}  // namespace

std::span<const TensorId> results_of(const Node& choice, size_t branch) {
  return std::span(choice.inputs).subspan(1 + branch * choice.outputs.size(), choice.outputs.size());
}

std::string branch_name(std::string_view op, size_t branch) {
  if (op != kIf) return fmt::format("branch{}", branch);
  return branch == 0 ? "then" : "else";
}

Nesting::Nesting(const Graph& graph) : graph_(graph), choice_(graph.branch_count), nodes_(graph.branch_count) {
  if (graph.branch_count == 0) return;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph.nodes[id];
    if (node.branch) nodes_[node.branch].push_back(id);
    for (const BranchId branch : node.branches) choice_[branch] = id;
  }
}

bool Nesting::encloses(BranchId outer, BranchId inner) const {
  while (inner && inner != outer) inner = graph_.nodes[choice_[inner]].branch;
  return inner == outer;
}

NodeId Nesting::seen_from(BranchId place, NodeId node) const {
  while (!encloses(graph_.nodes[node].branch, place)) node = choice_[graph_.nodes[node].branch];
  const auto holds_place = [&](BranchId branch) { return encloses(branch, place); };
  return std::ranges::any_of(graph_.nodes[node].branches, holds_place) ? NodeId() : node;
}

std::vector<NodeId> Nesting::grouped(std::vector<NodeId> order) const {
  if (graph_.branch_count == 0) return order;
  NodesByBranch inner(graph_.branch_count);
  for (const NodeId id : order) {
    if (const BranchId branch = graph_.nodes[id].branch) inner[branch].push_back(id);
  }
  std::vector<NodeId> result;
  for (const NodeId id : order) {
    if (!graph_.nodes[id].branch) append_grouped(graph_, inner, id, result);
  }
  return result;
}

void check_branches(const Graph& graph, Problems& problems) {
  if (graph.branch_count > 0) BranchChecker(graph, problems).run();
}

void lift_orders_out_of_branches(Graph& graph) {
  if (graph.branch_count == 0) return;
  const Nesting nesting(graph);
  for (Node& node : graph.nodes) {
    std::vector<NodeId> after;
    for (const NodeId earlier : node.after) {
      if (const NodeId seen = nesting.seen_from(node.branch, earlier)) after.push_back(seen);
    }
    sort_unique(after);
    node.after = std::move(after);
  }
}

}  // namespace omc::graph
