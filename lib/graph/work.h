#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.h"
#include "timing/roofline.h"

namespace omc::graph {

// Counts what the kernels of one graph have to do, as far as that can be told without knowing their operators.
class WorkCounter {
 public:
  WorkCounter(const Graph& graph, const Soc& soc);

  // Adds a tensor to `work`: all of it, or at most `most_bytes`.
  void add(timing::Work& work, TensorId tensor, uint64_t most_bytes = UINT64_MAX) const;

  // Every byte of the node's tensors moves once, and the largest tensor is gone over once. If the node `updates`, an
  // output that is an alias of an input changes only by as many bytes as the other inputs bring.
  timing::Work of_node(const Node& node, bool updates = true) const;
  // The same for each of the node's declared launches, with only the buffers that the launch names.
  std::vector<timing::Work> of_launches(const Node& node) const;

 private:
  const Graph& graph_;
  IdVector<TensorId, bool> is_cold_;
};

// Gives the call, which has a core and a block count, the estimate for this work as its cost.
void set_estimate(KernelCall& call, const timing::Work& work, const Soc& soc);

}  // namespace omc::graph
