#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/problems.h"

// A *choice* is a node that runs one of its *branches*: an If, a Case, or the node that picks a gear. The nodes of the
// branches are in the same list as all others, and Node::branch says where each runs. A node may read the tensors of
// its own branch and of those around it. What leaves a branch is a *result*, and becomes an output of the choice.
//
// A choice's first input picks the branch. The results of branch 0 follow, then those of branch 1, and so on.
namespace omc::graph {

// It runs branch 0 unless its first input is zero, and then branch 1.
constexpr std::string_view kIf = "If";
// It runs the branch whose number is its first input, or the last one if there is no such branch.
constexpr std::string_view kCase = "Case";

// Of the branch at this position in Node::branches.
std::span<const TensorId> results_of(const Node& choice, size_t branch);

// "then", "else" or "branch2".
std::string branch_name(std::string_view op, size_t branch);

// Which branch lies in which. A default BranchId stands for the graph itself, which encloses all.
class Nesting {
 public:
  explicit Nesting(const Graph& graph);

  NodeId choice_of(BranchId branch) const { return choice_[branch]; }
  // Without the nodes of the branches inside it.
  const std::vector<NodeId>& nodes_in(BranchId branch) const { return nodes_[branch]; }
  // A branch encloses itself too.
  bool encloses(BranchId outer, BranchId inner) const;
  // What a node in `place` must follow in order to follow `node`: that node, or a choice around it. None if the two
  // are in different branches of one choice.
  NodeId seen_from(BranchId place, NodeId node) const;
  // The same order, except that the nodes of each choice come just before it, one branch after the other.
  std::vector<NodeId> grouped(std::vector<NodeId> order) const;

 private:
  const Graph& graph_;
  IdVector<BranchId, NodeId> choice_;
  IdVector<BranchId, std::vector<NodeId>> nodes_;
};

// Reports a choice with wrong inputs, and whatever names a tensor or a node of a branch from outside it.
void check_branches(const Graph& graph, Problems& problems);

// A pass may order any two nodes. This turns an `after` edge that leaves a branch into one from the choice, and drops
// one between two branches that never both run.
void lift_orders_out_of_branches(Graph& graph);

}  // namespace omc::graph
