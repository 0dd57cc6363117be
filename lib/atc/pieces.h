#pragma once

#include <vector>

#include "graph/graph.h"

namespace omc::atc {

// Nodes that one run of atc compiles.
struct Piece {
  std::vector<graph::NodeId> nodes;     // in dependency order
  std::vector<graph::TensorId> inputs;  // constants are not among them: the piece holds those
  std::vector<graph::TensorId> outputs;
  graph::BranchId branch;  // the gear or branch that it runs in
};

// A plugin or the kernel library has given the node its kernels.
bool has_kernels(const graph::Graph& graph, const graph::Node& node);

// Puts the nodes of a sorted graph that have no kernels into as few pieces as can be run in some order. A node that
// computes a constant is in every piece that needs it.
std::vector<Piece> cut_into_pieces(const graph::Graph& graph);

}  // namespace omc::atc
