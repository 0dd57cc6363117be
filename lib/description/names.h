#pragma once

#include <string>
#include <string_view>

#include "graph/graph.h"
#include "support/name_index.h"

namespace omc::description {

// The tensors and nodes that a description, or one of its gears, can name. It keeps views of the names, so those must
// lie in the JSON document.
class Names {
 public:
  Names(graph::Graph& graph, size_t expected_nodes);
  // A gear has names of its own, which hide those of `outer`. In the graph they start with `prefix`.
  Names(const Names& outer, std::string prefix);

  std::string in_graph(std::string_view name) const { return std::string(prefix_).append(name); }

  // Adds a tensor to the graph. Gives none for an empty name, which has been reported already.
  graph::TensorId define(std::string_view name, TensorType type);
  void add(std::string_view name, graph::TensorId tensor) { tensors_.add(name, tensor); }
  void add(std::string_view name, graph::NodeId node) { nodes_.add(name, node); }

  // These throw an Error for an unknown name. `key` is the list that holds the name.
  graph::TensorId tensor(std::string_view name, std::string_view key) const;
  graph::NodeId node(std::string_view name, std::string_view key) const;

 private:
  graph::Graph& graph_;
  const Names* outer_ = nullptr;
  std::string prefix_;
  // Asking an index rearranges it, but does not change its answers.
  mutable NameIndex<graph::TensorId> tensors_;
  mutable NameIndex<graph::NodeId> nodes_;
};

}  // namespace omc::description
