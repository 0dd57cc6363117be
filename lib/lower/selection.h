#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

// How a choice finds its branch without a kernel. No task computes, but a switch task reads a number and jumps to that
// entry of its list, or to the last entry if the number is larger. So the value itself, or one byte of it, is the
// index.
namespace omc::lower {

struct Jump {
  bool to_switch = false;
  uint32_t target = 0;  // a position among the switches, or among the choice's branches
};

struct Switch {
  uint32_t offset = 0;  // of what it reads, within the choice's first input
  uint32_t bytes = 0;   // 1 or 4
  std::vector<Jump> jumps;
};

// A run starts at the first switch, and each comes before those that it jumps to.
using Selection = std::vector<Switch>;

Selection selection_of(const graph::Graph& graph, const graph::Node& choice);

}  // namespace omc::lower
