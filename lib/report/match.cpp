// Matches the nodes twice, by name and by structure, and takes the matching that needs fewer edits to explain the new
// graph. So names decide as long as they are right: of ten equal nodes in a row, only a name can say which one is new.
#include "report/match.h"

#include <algorithm>
#include <optional>

#include "report/match_parts.h"
#include "support/parallel.h"

namespace omc::report {
namespace {

using Kind = Outline::Kind;
using om::TaskId;

Singles<NodeId> select_nodes(const Versions& versions, bool ops) {
  const auto select = [&](const Outline& graph) {
    std::vector<NodeId> selected;
    for (const NodeId node : graph.nodes.ids()) {
      if ((graph.nodes[node].kind == Kind::Op) == ops) selected.push_back(node);
    }
    return selected;
  };
  return {select(versions.before), select(versions.after)};
}

template <typename Key>
void pair_nodes(const Versions& versions, Singles<NodeId>& nodes, const Key& key, Twins<NodeId>& twins) {
  nodes.pair_off(
      Singles<NodeId>::Ties::PairInOrder,
      [&](NodeId node, bool is_new) { return key((is_new ? versions.after : versions.before).nodes[node]); },
      [&](NodeId was, NodeId is) { twins.pair(was, is); });
}

Hash kind_and_name(const Outline::Node& node) { return combine(static_cast<Hash>(node.kind), node.name_hash); }

// All that is no op. An input or output that has lost its name is found by its position among the rest.
Twins<NodeId> find_anchors(const Versions& versions) {
  Twins<NodeId> twins(versions.before.nodes.size(), versions.after.nodes.size());
  Singles<NodeId> nodes = select_nodes(versions, false);
  pair_nodes(versions, nodes, kind_and_name, twins);
  const auto kind = [](const Outline::Node& node) {
    return node.kind == Kind::Unnamed ? kind_and_name(node) : static_cast<Hash>(node.kind);
  };
  pair_nodes(versions, nodes, kind, twins);
  return twins;
}

struct Edits {
  size_t unmatched = 0;
  size_t changed = 0;  // in what the node computes, or in the producer of an input
  size_t renamed = 0;

  size_t count() const { return unmatched + changed; }
};

Edits count_edits(const Versions& versions, const Twins<NodeId>& twins) {
  const Outline& before = versions.before;
  const Outline& after = versions.after;
  const auto same_source = [&](ValueId old_value, ValueId new_value) {
    const Outline::Value& was = before.values[old_value];
    const Outline::Value& is = after.values[new_value];
    if (!was.producer || !is.producer) return !was.producer && !is.producer;
    return twins.of_old[was.producer] == is.producer && was.port == is.port;
  };
  Edits edits{.unmatched = before.nodes.size() + after.nodes.size()};
  for (const NodeId node : before.nodes.ids()) {
    const NodeId twin = twins.of_old[node];
    if (!twin) continue;
    edits.unmatched -= 2;
    const auto was = before.inputs[node];
    const auto is = after.inputs[twin];
    const bool same_inputs = std::equal(was.begin(), was.end(), is.begin(), is.end(), same_source);
    if (!same_inputs || before.nodes[node].label != after.nodes[twin].label) ++edits.changed;
    if (before.nodes[node].name_hash != after.nodes[twin].name_hash) ++edits.renamed;
  }
  return edits;
}

Twins<NodeId> match_nodes(const Versions& versions, bool& same_graph) {
  const Twins<NodeId> anchors = find_anchors(versions);
  Twins<NodeId> by_name = anchors;
  Singles<NodeId> ops = select_nodes(versions, true);
  pair_nodes(versions, ops, kind_and_name, by_name);
  const Edits name_edits = count_edits(versions, by_name);
  same_graph = name_edits.count() == 0;
  if (same_graph) return by_name;

  Twins<NodeId> by_structure = match_by_structure(versions.before, versions.after, anchors);
  const Edits edits = count_edits(versions, by_structure);
  // If Sub(q, k) has become Sub(k, q), the structure is the same with q and k renamed to each other. But no name came
  // or went, so nothing was renumbered. Then each such swap of two names counts as an edit.
  const size_t swaps = name_edits.unmatched == 0 ? edits.renamed / 2 : 0;
  // In a graph that has changed anyway, one edit less is too little reason to say that its names are wrong.
  const size_t benefit_of_doubt = edits.count() > 0 ? 1 : 0;
  if (name_edits.count() <= edits.count() + std::max(swaps, benefit_of_doubt)) return by_name;
  same_graph = edits.count() == 0;
  return by_structure;
}

// A named launch keeps its identity when others of its node come or go. The rest are paired in file order.
Twins<TaskId> match_tasks(const Versions& versions, const Twins<NodeId>& nodes) {
  Twins<TaskId> twins(versions.old_listing.tasks.size(), versions.new_listing.tasks.size());
  const auto launch_name = [&](TaskId task, bool is_new) {
    return hash_of((is_new ? versions.new_listing : versions.old_listing).tasks[task.index()].launch);
  };
  for (const NodeId node : versions.before.nodes.ids()) {
    if (!nodes.of_old[node]) continue;
    const auto was = versions.before.tasks[node];
    const auto is = versions.after.tasks[nodes.of_old[node]];
    if (was.size() == 1 && is.size() == 1) {
      twins.pair(was.front(), is.front());
      continue;
    }
    Singles<TaskId> tasks{{was.begin(), was.end()}, {is.begin(), is.end()}};
    tasks.pair_off(Singles<TaskId>::Ties::PairInOrder, launch_name, [&](TaskId a, TaskId b) { twins.pair(a, b); });
  }
  return twins;
}

}  // namespace

Matching match(Listing& before, const Listing& after) {
  std::optional<Outline> old_graph;
  std::optional<Outline> new_graph;
  run_both([&] { old_graph.emplace(before); }, [&] { new_graph.emplace(after); });
  const Versions versions{before, after, old_graph.value(), new_graph.value()};
  Matching matching;
  const Twins<NodeId> nodes = match_nodes(versions, matching.same_graph);
  Twins<TaskId> tasks = match_tasks(versions, nodes);
  matching.old_twins = std::move(tasks.of_old);
  matching.new_twins = std::move(tasks.of_new);
  adopt_names(versions, nodes, before, matching);
  return matching;
}

}  // namespace omc::report
