#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace omc::passes {

// Rebuilds the node list of a sorted graph, in which some nodes give way to whole graphs.
class Inliner {
 public:
  explicit Inliner(graph::Graph& whole);

  // Hand each of them back, in order, through keep() or replace().
  IdVector<graph::NodeId, graph::Node> take_nodes() { return std::exchange(whole_.nodes, {}); }
  void keep(graph::Node node);
  // The part is sorted, and its inputs and outputs fit the node's.
  void replace(graph::Node node, const graph::Graph& part);

 private:
  using TensorMap = IdVector<graph::TensorId, graph::TensorId>;

  std::vector<graph::NodeId> new_ids(const std::vector<graph::NodeId>& old_ids) const;
  graph::NodeId add_node(graph::Node node);
  void copy_overwritten_inputs(graph::Node& node, const graph::Graph& part);
  TensorMap add_tensors(const graph::Node& node, const graph::Graph& part, uint32_t first_buffer);
  std::map<std::string, std::string> add_kernels(const graph::Graph& part, const std::string& prefix);
  void add_scopes(const graph::Graph& part, const std::string& prefix);
  void add_model_attrs(const graph::Graph& part);

  graph::Graph& whole_;
  // For each old node, the new ones that end it. To run after a model is to run after all of these.
  IdVector<graph::NodeId, std::vector<graph::NodeId>> ends_;
  std::set<graph::TensorId> shared_;  // constants, and tensors whose bytes have more than one user or name
  bool states_cann_version_;
};

}  // namespace omc::passes
