#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"
#include "om/model.h"
#include "target/soc.h"

namespace omc::lower {

struct PlacedConstant {
  graph::TensorId tensor;
  uint64_t offset = 0;
};

struct Weights {
  std::vector<PlacedConstant> constants;  // those that a node or the graph's outputs name, in declared order
  std::vector<om::WeightPiece> pieces;
  uint64_t size = 0;
};

// Lays out the weights partition. Constants with equal bytes share an offset. Fails if they pass the chip's memory.
Weights place_weights(const graph::Graph& graph, const Soc& soc);

}  // namespace omc::lower
