#include "lower/scopes.h"

#include <algorithm>

#include "lower/cut_scopes.h"
#include "lower/membership.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::NodeId;
using superkernel::ScopeCheck;

// A view never cuts a scope, so its readers depend directly on whatever it depends on.
ScopedGraph without_views(const graph::Graph& graph, const Precedence& precedence, const std::vector<NodeId>& order,
                          const Membership& membership) {
  ScopedGraph scoped{.scope_of = membership.scope_of};
  scoped.predecessors.resize(graph.nodes.size());
  IdVector<NodeId, NodeId> list_holder(graph.nodes.size());  // a plain view of a view shares that one's list
  size_t count = 0;
  for (const NodeId id : order) {
    std::vector<NodeId> direct;
    precedence.for_each_predecessor(id, [&](NodeId earlier) { direct.push_back(earlier); });
    const bool shares = graph.nodes[id].view && direct.size() == 1 && graph.nodes[direct[0]].view;
    list_holder[id] = shares ? list_holder[direct[0]] : id;
    if (shares) continue;
    std::vector<NodeId>& list = scoped.predecessors[id];
    for (const NodeId earlier : direct) {
      const auto behind = graph.nodes[earlier].view ? std::span<const NodeId>(scoped.predecessors[list_holder[earlier]])
                                                    : std::span<const NodeId>(&earlier, 1);
      list.insert(list.end(), behind.begin(), behind.end());
    }
    check_dependency_count(count += list.size());
    sort_unique(list);
    if (!graph.nodes[id].view) scoped.nodes.push_back(id);
  }
  for (const Scope& scope : membership.scopes) {
    const ScopeCheck check = scope.options.scope_check;
    scoped.reluctance.push_back(check == ScopeCheck::Abort ? 2 : check == ScopeCheck::Bypass ? 1 : 0);
  }
  return scoped;
}

class Former {
 public:
  Former(const graph::Graph& graph, const Precedence& precedence, const Soc& soc, Membership membership,
         Diagnostics& diagnostics)
      : graph_(graph),
        precedence_(precedence),
        soc_(soc),
        membership_(std::move(membership)),
        diagnostics_(diagnostics) {}

  void run(Formed& formed) {
    ScopedGraph scoped = without_views(graph_, precedence_, formed.order, membership_);
    std::vector<Piece> pieces = cut_scopes(scoped);
    // A bypassed scope may have been all that stood in another's way.
    if (bypass(pieces, scoped)) {
      pieces = cut_scopes(scoped);
      bypass(pieces, scoped);
    }
    const IdVector<NodeId, size_t> position = add_fusions(pieces, formed);
    place_views(position, formed);
    fill_fusions(scoped, formed);
  }

 private:
  // For each scope, the positions of its pieces.
  IdVector<ScopeId, std::vector<size_t>> by_scope(const std::vector<Piece>& pieces) const {
    IdVector<ScopeId, std::vector<size_t>> positions(membership_.scopes.size());
    for (size_t at = 0; at < pieces.size(); ++at) {
      if (pieces[at].scope) positions[pieces[at].scope].push_back(at);
    }
    return positions;
  }

  std::string explain(const Piece& piece) const { return explain_cut(graph_, precedence_, membership_, soc_, piece); }

  // Takes apart each scope that was cut and asks for that. True if there was one.
  bool bypass(std::vector<Piece>& pieces, ScopedGraph& scoped) {
    const IdVector<ScopeId, std::vector<size_t>> positions = by_scope(pieces);
    bool any = false;
    for (const ScopeId id : positions.ids()) {
      const Scope& scope = membership_.scopes[id];
      if (positions[id].size() < 2 || scope.options.scope_check != ScopeCheck::Bypass) continue;
      report_strict(scope, explain(pieces[positions[id][1]]), diagnostics_);
      for (const size_t at : positions[id]) {
        pieces[at].scope = {};
        for (const NodeId node : pieces[at].nodes) scoped.scope_of[node] = membership_.scope_of[node] = {};
      }
      any = true;
    }
    return any;
  }

  void report_cut(const Scope& scope, size_t pieces, const Piece& second, const std::string& reason) {
    if (scope.options.scope_check == ScopeCheck::Abort) {
      // A node that was left out of this very scope has had its error.
      const NodeId through = second.obstacle ? second.obstacle->through : NodeId();
      if (through && !membership_.scope_of[through] && graph_.nodes[through].super_kernel == scope.name) return;
      report_strict(scope, reason, diagnostics_);
    } else {
      diagnostics_.warn("scope {} was split into {} SuperKernels: {}{}", quote(scope.name), pieces, reason,
                        pieces > 2 ? "; super_kernels.json gives the other reasons" : "");
    }
  }

  void name_after_whole_scope(Fusion& fusion) const {
    const graph::ScopeSettings& settings = graph_.scope(fusion.scope);
    if (settings.piece_of.empty()) return;
    fusion.scope = settings.piece_of;
    if (fusion.split_reason.empty()) fusion.split_reason = settings.split_reason;
  }

  // Returns, for each node but the views, one more than the position of its piece.
  IdVector<NodeId, size_t> add_fusions(const std::vector<Piece>& pieces, Formed& formed) {
    const IdVector<ScopeId, std::vector<size_t>> positions = by_scope(pieces);
    IdVector<NodeId, size_t> position(graph_.nodes.size());
    for (size_t at = 0; at < pieces.size(); ++at) {
      FusionId fusion;
      if (const ScopeId id = pieces[at].scope) {
        const Scope& scope = membership_.scopes[id];
        const std::vector<size_t>& all = positions[id];
        // The first piece has no cut before it, so it tells of the one after it.
        const std::string reason = all.size() == 1 ? "" : explain(pieces[std::max(at, all[1])]);
        if (all.size() > 1 && at == all[0]) report_cut(scope, all.size(), pieces[all[1]], reason);
        fusion = formed.fusions.add({scope.name, scope.options, reason});
        name_after_whole_scope(formed.fusions.back());
      }
      for (const NodeId node : pieces[at].nodes) {
        position[node] = at + 1;
        formed.fusion_of[node] = fusion;
      }
    }
    return position;
  }

  // A view goes with the last piece that it depends on: inside it if a member needs the view, else just after it.
  void place_views(IdVector<NodeId, size_t> position, Formed& formed) const {
    for (const NodeId id : formed.order) {
      if (!graph_.nodes[id].view) continue;
      precedence_.for_each_predecessor(id,
                                       [&](NodeId before) { position[id] = std::max(position[id], position[before]); });
    }
    for (auto id = formed.order.rbegin(); id != formed.order.rend(); ++id) {
      if (!formed.fusion_of[*id]) continue;
      precedence_.for_each_predecessor(*id, [&](NodeId before) {
        if (position[before] == position[*id]) formed.fusion_of[before] = formed.fusion_of[*id];
      });
    }
    const auto key = [&](NodeId id) { return std::pair(position[id], !formed.fusion_of[id]); };
    std::stable_sort(formed.order.begin(), formed.order.end(), [&](NodeId a, NodeId b) { return key(a) < key(b); });
  }

  void fill_fusions(const ScopedGraph& scoped, Formed& formed) const {
    IdVector<NodeId, uint32_t> member_position(graph_.nodes.size());
    for (const NodeId id : formed.order) {
      if (!formed.fusion_of[id]) continue;
      Fusion& fusion = formed.fusions[formed.fusion_of[id]];
      fusion.nodes.push_back(id);
      if (graph_.nodes[id].view) continue;
      member_position[id] = fusion.members.size();
      fusion.members.push_back(id);
      std::vector<uint32_t>& follows = fusion.follows.emplace_back();
      for (const NodeId earlier : scoped.predecessors[id]) {
        if (formed.fusion_of[earlier] == formed.fusion_of[id]) follows.push_back(member_position[earlier]);
      }
    }
  }

  const graph::Graph& graph_;
  const Precedence& precedence_;
  const Soc& soc_;
  Membership membership_;
  Diagnostics& diagnostics_;
};

IdVector<graph::TensorId, bool> find_exports(const graph::Graph& graph, const Storage& storage, const Formed& formed) {
  IdVector<graph::TensorId, bool> exported(graph.tensors.size());
  const auto needed_in = [&](FusionId fusion, graph::TensorId tensor) {
    const NodeId producer = tensor ? storage.places[tensor].producer : NodeId();
    if (producer && formed.fusion_of[producer] && formed.fusion_of[producer] != fusion) exported[tensor] = true;
  };
  for (const NodeId id : graph.nodes.ids()) {
    for (const graph::TensorId input : graph.nodes[id].inputs) needed_in(formed.fusion_of[id], input);
  }
  for (const graph::TensorId output : graph.outputs) needed_in({}, output);
  return exported;
}

}  // namespace

Formed form_super_kernels(const graph::Graph& graph, const Storage& storage, const Precedence& precedence,
                          const Soc& soc, Diagnostics& diagnostics) {
  Formed formed{.order = precedence.order()};
  formed.fusion_of.resize(graph.nodes.size());
  Membership membership = find_members(graph, soc, diagnostics);
  if (membership.scopes.empty()) return formed;
  Former(graph, precedence, soc, std::move(membership), diagnostics).run(formed);
  formed.exported = find_exports(graph, storage, formed);
  return formed;
}

}  // namespace omc::lower
