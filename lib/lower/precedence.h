#pragma once

#include <vector>

#include "graph/branches.h"
#include "graph/collectives.h"
#include "graph/sort.h"
#include "lower/storage.h"
#include "support/error.h"

namespace omc::lower {

// Views and aliases can turn a few edges into very many. Throws Error once that passes the limit.
void check_dependency_count(size_t count);

// Which node must come before which: the graph's own edges, and those that aliases and collectives add.
class Precedence {
 public:
  // Reports an alias that overwrites a graph output or the result of its branch, or bytes that another alias also
  // overwrites.
  Precedence(const graph::Graph& graph, const Storage& storage, Diagnostics& diagnostics);

  // The other nodes that read what this node's aliases overwrite. No view is among them. Where those are very many,
  // another alias that follows them all may stand for them.
  const std::vector<graph::NodeId>& earlier_readers(graph::NodeId node) const { return earlier_readers_[node]; }

  // May visit a node more than once.
  template <typename Visit>
  void for_each_predecessor(graph::NodeId node, Visit visit) const {
    for (const graph::TensorId input : graph_.nodes[node].inputs) {
      if (input && storage_.places[input].producer) visit(storage_.places[input].producer);
    }
    for (const graph::NodeId earlier : graph_.nodes[node].after) visit(earlier);
    for (const graph::NodeId reader : earlier_readers_[node]) visit(reader);
    for (const graph::BranchId branch : graph_.nodes[node].branches) {
      for (const graph::NodeId inner : nesting_.nodes_in(branch)) visit(inner);
    }
    for (const graph::CollectiveOrder::Edge& edge : collectives_.into(node)) visit(edge.earlier);
  }

  // Every node after its predecessors, and otherwise in the graph's order. Throws Error if an alias rules that out.
  std::vector<graph::NodeId> order() const;

 private:
  graph::Sorted sort() const;
  [[noreturn]] void fail_with_cycle(const IdVector<graph::NodeId, uint32_t>& waiting_for) const;

  const graph::Graph& graph_;
  const Storage& storage_;
  const graph::Nesting nesting_;
  const graph::CollectiveOrder collectives_;
  IdVector<graph::NodeId, std::vector<graph::NodeId>> earlier_readers_;
  bool reorders_ = false;  // some alias comes before one of its readers in the graph
};

}  // namespace omc::lower
