#pragma once

#include "atc/runner.h"
#include "graph/graph.h"
#include "support/error.h"

namespace omc::atc {

// Says why omc cannot cut a model, which may then go to atc whole.
class CannotCut : public Error {
 public:
  explicit CannotCut(const Error& reason) : Error(reason) {}
};

// Has atc compile the nodes that have no kernels, and puts a node with a `model` in the place of each piece. The graph
// is checked and sorted, and was imported from the ONNX file `source`. Throws CannotCut before it runs atc, or Error.
graph::Graph with_compiled_pieces(graph::Graph graph, const Path& source, Runner& runner, Diagnostics& diagnostics);

}  // namespace omc::atc
