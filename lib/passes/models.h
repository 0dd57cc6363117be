#pragma once

#include <map>
#include <memory>

#include "graph/problems.h"
#include "lift/lift.h"
#include "lift/ports.h"

namespace omc::passes {

// The compiled models that nodes name. Each file is read once, however many nodes name it.
class Models {
 public:
  // The chip of the first model that names one; empty if none does.
  std::string first_chip(const graph::Graph& graph, graph::Problems& problems);
  // Gives the outputs of such nodes their types, where the description has only their names.
  graph::Graph with_output_types(graph::Graph graph, graph::Problems& problems);
  // Replaces each such node of a checked and sorted graph by its model's nodes, named "node/op". The result is not
  // sorted. Throws an Error if a port or the chip does not agree.
  graph::Graph inlined(graph::Graph graph, Diagnostics& diagnostics);
  // The external weights of all the models that were read.
  std::vector<Path> weight_files() const;

 private:
  struct Part {
    std::shared_ptr<const om::Model> model;
    lift::Ports ports;
    graph::Graph graph;
  };

  const Part& part_at(const Path& path);
  // Null, with the reason in `problems`, if the node's model cannot be linked.
  const Part* part_of(const graph::Graph& graph, graph::NodeId id, graph::Problems& problems);

  std::map<Path, Part> parts_;
};

}  // namespace omc::passes
