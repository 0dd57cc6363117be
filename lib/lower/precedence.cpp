// An alias ends the life of the value that it overwrites, so it follows every reader of that value whose bytes it
// touches. Older values of the same bytes need no edge: the alias that replaced them already follows their readers.
// The ranges overwritten in one value are disjoint, so a reader finds its aliases by binary search.
#include "lower/precedence.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <span>
#include <tuple>

#include "support/limits.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::NodeId;
using graph::TensorId;

constexpr size_t kLongestPathShown = 12;

struct Overwrite {
  Place place;
  NodeId node;
  TensorId input;
};

// Sorted by value, then by offset.
std::vector<Overwrite> find_overwrites(const graph::Graph& graph, const Layout& layout) {
  std::vector<Overwrite> found;
  for (const NodeId id : graph.nodes.ids()) {
    for (const graph::PortPair& pair : graph.nodes[id].alias) {
      const TensorId input = graph.nodes[id].inputs[pair.input];
      const Place& place = layout.places[input];
      if (place.buffer && place.bytes > 0) found.push_back({place, id, input});
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const Overwrite& a, const Overwrite& b) {
    return std::tie(a.place.origin, a.place.offset) < std::tie(b.place.origin, b.place.offset);
  });
  return found;
}

// Reports and leaves out those that overlap an earlier one.
std::vector<Overwrite> disjoint(const std::vector<Overwrite>& all, const graph::Graph& graph,
                                Diagnostics& diagnostics) {
  std::vector<Overwrite> kept;
  for (const Overwrite& next : all) {
    if (kept.empty() || kept.back().place.origin != next.place.origin || !kept.back().place.overlaps(next.place)) {
      kept.push_back(next);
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

std::span<const Overwrite> touching(const std::vector<Overwrite>& overwrites, const Place& place) {
  const auto first = std::partition_point(overwrites.begin(), overwrites.end(), [&](const Overwrite& candidate) {
    return std::pair(candidate.place.origin, candidate.place.end()) <= std::pair(place.origin, place.offset);
  });
  auto last = first;
  while (last != overwrites.end() && last->place.origin == place.origin && last->place.overlaps(place)) ++last;
  return {first, last};
}

}  // namespace

void check_dependency_count(size_t count) {
  if (count <= limits::kDataflowEntries) return;
  fail(
      "the graph has more than the limit of {} dependencies, counting those that views hand on and aliases add; "
      "put `after` on the readers of a long chain of views, not on each view",
      limits::kDataflowEntries);
}

Precedence::Precedence(const graph::Graph& graph, const Layout& layout, Diagnostics& diagnostics)
    : graph_(graph), layout_(layout), earlier_readers_(graph.nodes.size()) {
  const std::vector<Overwrite> overwrites = disjoint(find_overwrites(graph, layout), graph, diagnostics);
  if (overwrites.empty()) return;
  for (const TensorId output : graph.outputs) {
    for (const Overwrite& overwrite : touching(overwrites, layout.places[output])) {
      diagnostics.error(
          "node {}: its alias of {} overwrites the graph output {}; name the node's own output instead, "
          "or drop the alias",
          quote(graph.nodes[overwrite.node].name), quote(graph.tensors[overwrite.input].name),
          quote(graph.tensors[output].name));
    }
  }
  size_t count = 0;
  for (const NodeId reader : graph.nodes.ids()) {
    if (graph.nodes[reader].view) continue;
    for (const TensorId input : graph.nodes[reader].inputs) {
      if (!input) continue;
      for (const Overwrite& overwrite : touching(overwrites, layout.places[input])) {
        if (overwrite.node != reader) earlier_readers_[overwrite.node].push_back(reader);
        check_dependency_count(++count);
        reorders_ = reorders_ || overwrite.node < reader;
      }
    }
  }
}

std::vector<NodeId> Precedence::order() const {
  std::vector<NodeId> sorted;
  sorted.reserve(graph_.nodes.size());
  if (!reorders_) {
    for (const NodeId id : graph_.nodes.ids()) sorted.push_back(id);
    return sorted;
  }
  IdVector<NodeId, uint32_t> waiting_for(graph_.nodes.size());
  IdVector<NodeId, std::vector<NodeId>> successors(graph_.nodes.size());
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (const NodeId id : graph_.nodes.ids()) {
    for_each_predecessor(id, [&](NodeId earlier) {
      successors[earlier].push_back(id);
      ++waiting_for[id];
    });
    if (waiting_for[id] == 0) ready.push(id);
  }
  while (!ready.empty()) {
    sorted.push_back(ready.top());
    ready.pop();
    for (const NodeId later : successors[sorted.back()]) {
      if (--waiting_for[later] == 0) ready.push(later);
    }
  }
  if (sorted.size() < graph_.nodes.size()) fail_with_cycle(waiting_for);
  return sorted;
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
