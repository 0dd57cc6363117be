#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace omc::lower {

using ScopeId = Id<struct ScopeTag>;

// Why a piece cannot join the one before it: `to` waits for `through`, which is outside both and cannot start
// before `from` ends.
struct Obstacle {
  graph::NodeId from;
  graph::NodeId through;
  graph::NodeId to;
};

// Nodes that run as one task: members of one scope, or a single node with no scope.
struct Piece {
  ScopeId scope;
  std::vector<graph::NodeId> nodes;  // in no particular order
  std::optional<Obstacle> obstacle;  // absent for a scope's first piece, or if the search ran out of steps
};

struct ScopedGraph {
  std::vector<graph::NodeId> nodes;  // those that take part
  IdVector<graph::NodeId, std::vector<graph::NodeId>> predecessors;
  IdVector<graph::NodeId, ScopeId> scope_of;
  // Where either of two scopes could be cut, the less reluctant one is.
  IdVector<ScopeId, uint8_t> reluctance;
};

// Cuts scopes where fusing them would make a cycle. Each piece comes after those it depends on.
std::vector<Piece> cut_scopes(const ScopedGraph& graph);

}  // namespace omc::lower
