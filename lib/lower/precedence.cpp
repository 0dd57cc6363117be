// An alias ends the life of the value that it overwrites, so it follows every reader of that value whose bytes it
// touches. Older values of the same bytes need no edge: the alias that replaced them already follows their readers.
// The ranges overwritten in one value are disjoint, so a reader finds its aliases by binary search.
//
// Each branch is judged alone. In the branch around it, its choice counts as reading and overwriting whatever outer
// values its nodes do. So two gears may both overwrite one input.
//
// A crowd is many nodes that read the same many slices, as when a buffer of parameters is read whole and then updated
// slice by slice. An edge for each pair would be quadratic. So one alias, the gate, follows all the readers, and the
// other aliases follow the gate. Weakness: they wait longer than they need to.
#include "lower/precedence.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "support/limits.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::NodeId;
using graph::TensorId;

constexpr size_t kLongestPathShown = 12;
constexpr size_t kLargestPlainGroup = 64;  // with more readers than this, and more slices, it is a crowd

struct Overwrite {
  Place place;
  NodeId node;
  TensorId input;
  graph::BranchId branch;  // the node's

  auto value() const { return std::pair(branch, place.origin); }
};

// Visits a node that touches `place`, and each choice around it for which that is an outer value.
template <typename Visit>
void for_each_level(const graph::Graph& graph, const Storage& storage, const graph::Nesting& nesting, NodeId node,
                    const Place& place, Visit visit) {
  const NodeId maker = storage.places[place.origin].producer;
  const graph::BranchId home = maker ? graph.nodes[maker].branch : graph::BranchId();
  if (!nesting.encloses(home, graph.nodes[node].branch)) return;  // a choice, and a result made inside it
  for (; graph.nodes[node].branch != home; node = nesting.choice_of(graph.nodes[node].branch)) visit(node);
  visit(node);
}

// Sorted by branch and value, then by offset.
std::vector<Overwrite> find_overwrites(const graph::Graph& graph, const Storage& storage,
                                       const graph::Nesting& nesting) {
  std::vector<Overwrite> found;
  for (const NodeId id : graph.nodes.ids()) {
    for (const graph::PortPair& pair : graph.nodes[id].alias) {
      const TensorId input = graph.nodes[id].inputs[pair.input];
      const Place& place = storage.places[input];
      if (!place.buffer || place.bytes == 0) continue;
      for_each_level(graph, storage, nesting, id, place, [&](NodeId node) {
        found.push_back({place, node, input, graph.nodes[node].branch});
      });
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const Overwrite& a, const Overwrite& b) {
    return std::pair(a.value(), a.place.offset) < std::pair(b.value(), b.place.offset);
  });
  return found;
}

// Reports and leaves out those that overlap an earlier one.
std::vector<Overwrite> disjoint(const std::vector<Overwrite>& all, const graph::Graph& graph,
                                Diagnostics& diagnostics) {
  std::vector<Overwrite> kept;
  for (const Overwrite& next : all) {
    if (kept.empty() || kept.back().value() != next.value() || !kept.back().place.overlaps(next.place)) {
      kept.push_back(next);
      continue;
    }
    if (Place& joined = kept.back().place; kept.back().node == next.node && graph.nodes[next.node].chooses()) {
      joined.bytes = std::max(joined.end(), next.place.end()) - joined.offset;
      continue;
    }
    diagnostics.error(
        "node {}: its alias overwrites bytes of {} that an alias of node {} overwrites too; "
        "let the later one take the earlier one's output",
        quote(graph.nodes[next.node].name), quote(graph.tensors[next.place.origin].name),
        quote(graph.nodes[kept.back().node].name));
  }
  return kept;
}

std::span<const Overwrite> touching(const std::vector<Overwrite>& overwrites, graph::BranchId branch,
                                    const Place& place) {
  const std::pair value(branch, place.origin);
  const auto first = std::partition_point(overwrites.begin(), overwrites.end(), [&](const Overwrite& candidate) {
    return std::pair(candidate.value(), candidate.place.end()) <= std::pair(value, place.offset);
  });
  return {first, std::partition_point(first, overwrites.end(), [&](const Overwrite& candidate) {
            return candidate.value() == value && candidate.place.overlaps(place);
          })};
}

// Calls `visit(reader, overwrites)` for each input, with the aliases that touch it, in the graph's order.
template <typename Visit>
void for_each_read(const graph::Graph& graph, const Storage& storage, const graph::Nesting& nesting,
                   const std::vector<Overwrite>& overwrites, Visit visit) {
  for (const NodeId id : graph.nodes.ids()) {
    if (graph.nodes[id].view) continue;
    for (const TensorId input : graph.nodes[id].inputs) {
      if (!input) continue;
      const Place& place = storage.places[input];
      for_each_level(graph, storage, nesting, id, place,
                     [&](NodeId reader) { visit(reader, touching(overwrites, graph.nodes[reader].branch, place)); });
    }
  }
}

struct Crowd {
  std::vector<NodeId> readers;
  NodeId gate;  // the first of the aliases in the graph
};

// By the first and the last of their slices.
using Crowds = std::map<std::pair<const Overwrite*, const Overwrite*>, Crowd>;

Crowds find_crowds(const graph::Graph& graph, const Storage& storage, const graph::Nesting& nesting,
                   const std::vector<Overwrite>& overwrites) {
  Crowds crowds;
  if (overwrites.size() <= kLargestPlainGroup) return crowds;
  for_each_read(graph, storage, nesting, overwrites, [&](NodeId reader, std::span<const Overwrite> slices) {
    if (slices.size() > kLargestPlainGroup) crowds[{&slices.front(), &slices.back()}].readers.push_back(reader);
  });
  std::erase_if(crowds, [](const auto& entry) { return entry.second.readers.size() <= kLargestPlainGroup; });
  for (auto& [slices, crowd] : crowds) {
    for (const Overwrite& slice : std::span(slices.first, slices.second + 1)) {
      crowd.gate = std::min(crowd.gate, slice.node);
    }
  }
  return crowds;
}

struct AliasEdges {
  IdVector<NodeId, std::vector<NodeId>> earlier;
  bool reorders = false;
};

AliasEdges alias_edges(const graph::Graph& graph, const Storage& storage, const graph::Nesting& nesting,
                       const std::vector<Overwrite>& overwrites, const Crowds& crowds) {
  AliasEdges edges{IdVector<NodeId, std::vector<NodeId>>(graph.nodes.size())};
  size_t count = 0;
  const auto add = [&](NodeId earlier, NodeId alias) {
    if (alias != earlier) edges.earlier[alias].push_back(earlier);
    check_dependency_count(++count);
    edges.reorders = edges.reorders || alias < earlier;
  };
  for_each_read(graph, storage, nesting, overwrites, [&](NodeId reader, std::span<const Overwrite> slices) {
    if (slices.empty() || crowds.contains({&slices.front(), &slices.back()})) return;
    for (const Overwrite& slice : slices) add(reader, slice.node);
  });
  for (const auto& [slices, crowd] : crowds) {
    for (const NodeId reader : crowd.readers) add(reader, crowd.gate);
    for (const Overwrite& slice : std::span(slices.first, slices.second + 1)) add(crowd.gate, slice.node);
  }
  return edges;
}

// What leaves the graph or a branch must still be there at its end.
void check_results(const graph::Graph& graph, const Storage& storage, const std::vector<Overwrite>& overwrites,
                   Diagnostics& diagnostics) {
  const auto check = [&](graph::BranchId branch, TensorId result) {
    for (const Overwrite& overwrite : touching(overwrites, branch, storage.places[result])) {
      diagnostics.error(
          "node {}: its alias of {} overwrites the {} output {}; name the node's own output instead, "
          "or drop the alias",
          quote(graph.nodes[overwrite.node].name), quote(graph.tensors[overwrite.input].name),
          branch ? "branch's" : "graph", quote(graph.tensors[result].name));
    }
  };
  for (const TensorId output : graph.outputs) check({}, output);
  for (const graph::Node& node : graph.nodes) {
    for (size_t at = 0; at < node.branches.size(); ++at) {
      for (const TensorId result : graph::results_of(node, at)) check(node.branches[at], result);
    }
  }
}

}  // namespace

void check_dependency_count(size_t count) {
  if (count <= limits::kDataflowEntries) return;
  fail(
      "the graph has more than the limit of {} dependencies, counting those that views hand on and aliases add; "
      "put `after` on the readers of a long chain of views, not on each view",
      limits::kDataflowEntries);
}

Precedence::Precedence(const graph::Graph& graph, const Storage& storage, Diagnostics& diagnostics)
    : graph_(graph), storage_(storage), nesting_(graph), collectives_(graph), earlier_readers_(graph.nodes.size()) {
  const std::vector<Overwrite> overwrites = disjoint(find_overwrites(graph, storage, nesting_), graph, diagnostics);
  if (overwrites.empty()) return;
  check_results(graph, storage, overwrites, diagnostics);
  const auto link = [&](const Crowds& crowds) {
    AliasEdges edges = alias_edges(graph, storage, nesting_, overwrites, crowds);
    earlier_readers_ = std::move(edges.earlier);
    reorders_ = edges.reorders;
  };
  const Crowds crowds = find_crowds(graph, storage, nesting_, overwrites);
  link(crowds);
  // A gate can close a cycle that the exact edges do not have.
  if (!crowds.empty() && sort().order.size() < graph.nodes.size()) link({});
}

std::vector<NodeId> Precedence::order() const {
  graph::Sorted sorted = sort();
  if (sorted.order.size() < graph_.nodes.size()) fail_with_cycle(sorted.waiting_for);
  return std::move(sorted.order);
}

graph::Sorted Precedence::sort() const {
  if (reorders_)
    return graph::sort_nodes(graph_, [&](NodeId id, const auto& visit) { for_each_predecessor(id, visit); });
  std::vector<NodeId> unchanged;
  unchanged.reserve(graph_.nodes.size());
  for (const NodeId id : graph_.nodes.ids()) unchanged.push_back(id);
  return {std::move(unchanged)};
}

void Precedence::fail_with_cycle(const IdVector<NodeId, uint32_t>& waiting_for) const {
  // Each node that still waits has a predecessor that does, so walking backwards closes a cycle.
  IdVector<NodeId, NodeId> before(graph_.nodes.size());
  NodeId at(std::find_if(waiting_for.begin(), waiting_for.end(), [](uint32_t count) { return count > 0; }) -
            waiting_for.begin());
  for (; !before[at]; at = before[at]) {
    for_each_predecessor(at, [&](NodeId earlier) {
      if (!before[at] && waiting_for[earlier] > 0) before[at] = earlier;
    });
  }
  // Only an alias's edge can point against the graph's order.
  while (before[at] < at) at = before[at];
  std::vector<std::string> path;
  for (NodeId step = before[at]; step != at; step = before[step]) path.push_back(quote(graph_.nodes[step].name));
  const std::string reader = path.front();
  path.push_back(quote(graph_.nodes[at].name));
  std::reverse(path.begin(), path.end());
  fail(
      "node {}: its alias overwrites bytes that node {} reads, but that node cannot run first: {}; "
      "let it read the alias's output, or drop the alias",
      path.front(), reader, join(shortened(path, kLongestPathShown), " -> "));
}

}  // namespace omc::lower
