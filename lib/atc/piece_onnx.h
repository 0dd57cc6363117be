#pragma once

#include <map>
#include <string>
#include <string_view>

#include "atc/pieces.h"
#include "atc/runner.h"
#include "onnx/model.h"

namespace omc::atc {

// Writes pieces as ONNX models. Their nodes are those of the graph, so constants are folded, functions and decided
// branches are inlined, and all shapes are static. Nodes and tensors keep their names, which atc's configuration files
// refer to. Nothing outside a piece reaches its bytes, so the cache outlives a change elsewhere.
class PieceWriter {
 public:
  // `source` is the model that `graph` was imported from. It has what a graph leaves out: domains and opsets.
  PieceWriter(const graph::Graph& graph, const onnx_import::Model& source);

  // The model, and the file of its external data if it needs one. Throws an Error if ONNX cannot say the piece.
  NewFiles files_of(const Piece& piece) const;

 private:
  class Draft;

  std::string domain_of(const graph::Node& node) const;

  const graph::Graph& graph_;
  const onnx_import::Model& source_;
  onnx_import::Opsets opsets_;
  std::map<std::string_view, const onnx_import::Node*> source_nodes_;
  std::map<graph::TensorId, Blob> constants_;
};

}  // namespace omc::atc
