// Two steps. The first is a topological sort that takes a scope whole once nothing outside it holds back a member.
// When nothing at all can be taken there is a cycle, and it takes the ready part of one scope. That scope may only
// lie behind the cycle, so the second step rejoins neighbouring pieces of a scope unless a path leaves the one and
// enters the other. Joining only adds paths, so every cut that stays is still needed at the end.
//
// The sort is O(E + N log N). Rejoining scans what lies between two pieces, which is quadratic when very many cut
// scopes each span the graph; it therefore has a budget linear in the graph, beyond which cuts simply stay. Another
// weakness: no cut is needless, but other cuts might have given fewer pieces.
#include "lower/cut_scopes.h"

#include <algorithm>
#include <functional>
#include <queue>

namespace omc::lower {
namespace {

using graph::NodeId;
using PieceId = Id<struct PieceTag>;

constexpr uint64_t kStepsPerEdge = 256;

template <typename T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

class Sorter {
 public:
  explicit Sorter(const ScopedGraph& graph)
      : graph_(graph),
        successors_(graph.scope_of.size()),
        waiting_for_(graph.scope_of.size()),
        taken_(graph.scope_of.size()),
        scopes_(graph.reluctance.size()) {
    for (const NodeId node : graph.nodes) {
      const ScopeId scope = graph.scope_of[node];
      if (scope) scopes_[scope].first = std::min(scopes_[scope].first, node);
      for (const NodeId earlier : graph.predecessors[node]) {
        successors_[earlier].push_back(node);
        if (scope && graph.scope_of[earlier] != scope) ++scopes_[scope].outside_edges;
      }
      waiting_for_[node] = graph.predecessors[node].size();
      if (waiting_for_[node] == 0) make_ready(node);
    }
    for (const ScopeProgress& scope : scopes_) {
      if (scope.first && scope.outside_edges == 0) whole_.push(scope.first);
    }
  }

  IdVector<PieceId, Piece> run() && {
    while (!whole_.empty() || !ready_members_.empty()) {
      if (!whole_.empty()) {
        const NodeId node = whole_.top();
        whole_.pop();
        take(node);
      } else {
        const NodeId member = ready_members_.top().second;
        ready_members_.pop();
        if (!taken_[member]) take(member);
      }
    }
    return std::move(pieces_);
  }

 private:
  struct ScopeProgress {
    NodeId first;
    size_t outside_edges = 0;  // into its members, from nodes not yet taken
    std::vector<NodeId> ready;
  };

  void make_ready(NodeId node) {
    const ScopeId scope = graph_.scope_of[node];
    if (!scope) return whole_.push(node);
    scopes_[scope].ready.push_back(node);
    ready_members_.emplace(graph_.reluctance[scope], node);
  }

  void release(NodeId node) {
    taken_[node] = true;
    for (const NodeId later : successors_[node]) {
      const ScopeId scope = graph_.scope_of[later];
      if (scope && scope != graph_.scope_of[node] && --scopes_[scope].outside_edges == 0) {
        whole_.push(scopes_[scope].first);
      }
      if (--waiting_for_[later] == 0) make_ready(later);
    }
  }

  // Takes a node with no scope, or all that can be taken of its scope.
  void take(NodeId node) {
    Piece piece{.scope = graph_.scope_of[node]};
    std::vector<NodeId> alone{node};
    std::vector<NodeId>& ready = piece.scope ? scopes_[piece.scope].ready : alone;
    while (!ready.empty()) {
      piece.nodes.push_back(ready.back());
      ready.pop_back();
      release(piece.nodes.back());
    }
    pieces_.push_back(std::move(piece));
  }

  const ScopedGraph& graph_;
  IdVector<NodeId, std::vector<NodeId>> successors_;
  IdVector<NodeId, size_t> waiting_for_;
  IdVector<NodeId, bool> taken_;
  IdVector<ScopeId, ScopeProgress> scopes_;
  MinHeap<NodeId> whole_;  // ready nodes with no scope, and the first members of scopes that nothing holds back
  MinHeap<std::pair<uint8_t, NodeId>> ready_members_;
  IdVector<PieceId, Piece> pieces_;
};

class Joiner {
 public:
  Joiner(const ScopedGraph& graph, IdVector<PieceId, Piece> pieces)
      : graph_(graph), pieces_(std::move(pieces)), piece_of_(graph.scope_of.size()), reached_from_(pieces_.size()) {
    for (const PieceId id : pieces_.ids()) {
      position_.push_back(order_.size());
      order_.push_back(id);
      for (const NodeId node : pieces_[id].nodes) {
        piece_of_[node] = id;
        budget_ += kStepsPerEdge * (1 + graph.predecessors[node].size());
      }
    }
  }

  std::vector<Piece> run() && {
    IdVector<ScopeId, PieceId> last(graph_.reluctance.size());
    for (const PieceId id : pieces_.ids()) {
      const ScopeId scope = pieces_[id].scope;
      if (!scope) continue;
      if (!last[scope] || steps_ > budget_ || !try_join(last[scope], id)) last[scope] = id;
    }
    std::vector<Piece> result;
    for (const PieceId id : order_) {
      if (!pieces_[id].nodes.empty()) result.push_back(std::move(pieces_[id]));
    }
    return result;
  }

 private:
  // An edge into `piece` from a piece that is marked as reached or, if given, from `start`.
  std::optional<Obstacle> edge_into(PieceId piece, PieceId start) {
    ++steps_;
    for (const NodeId node : pieces_[piece].nodes) {
      steps_ += 1 + graph_.predecessors[node].size();
      for (const NodeId earlier : graph_.predecessors[node]) {
        const NodeId from = piece_of_[earlier] == start ? earlier : reached_from_[piece_of_[earlier]];
        if (from) return Obstacle{from, earlier, node};
      }
    }
    return std::nullopt;
  }

  bool try_join(PieceId first, PieceId second) {
    const size_t begin = position_[first];
    const size_t end = position_[second];
    std::vector<PieceId> before;
    std::vector<PieceId> behind;
    for (size_t at = begin + 1; at < end; ++at) {
      const std::optional<Obstacle> edge = edge_into(order_[at], first);
      if (edge) reached_from_[order_[at]] = edge->from;
      (edge ? behind : before).push_back(order_[at]);
    }
    pieces_[second].obstacle = edge_into(second, {});
    for (const PieceId id : behind) reached_from_[id] = {};
    if (pieces_[second].obstacle) return false;

    for (const NodeId node : std::exchange(pieces_[second].nodes, {})) {
      piece_of_[node] = first;
      pieces_[first].nodes.push_back(node);
    }
    size_t at = begin;
    for (const std::vector<PieceId>& group : {before, {second, first}, behind}) {
      for (const PieceId id : group) order_[position_[id] = at++] = id;
    }
    return true;
  }

  const ScopedGraph& graph_;
  IdVector<PieceId, Piece> pieces_;  // one that has been joined to another is empty
  std::vector<PieceId> order_;
  IdVector<PieceId, size_t> position_;
  IdVector<NodeId, PieceId> piece_of_;
  IdVector<PieceId, NodeId> reached_from_;  // during a scan: a member of the first piece that it depends on
  uint64_t budget_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace

std::vector<Piece> cut_scopes(const ScopedGraph& graph) { return Joiner(graph, Sorter(graph).run()).run(); }

}  // namespace omc::lower
