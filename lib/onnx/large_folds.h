#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/fold.h"
#include "support/id.h"

// Rearrangements and casts of constants that are too large for a Folder.
//
// Such a fold can make the file larger: a cast may widen, and the transpose of a weight that is also read as it is
// doubles that weight. Only the whole graph shows this. So the node is first only *offered* for folding: it stays in
// the graph, and its outputs have their data as well. When the graph is complete, choose() says which nodes go.
namespace omc::onnx_import {

using ValueId = Id<struct ValueTag>;
using ValueIds = std::vector<ValueId>;

class LargeFolds {
 public:
  // The data of the node's outputs, or nothing if it cannot be folded.
  Folded offer(const Call& call, const ValueIds& inputs, const ValueIds& outputs, const Types& types);
  void note_view(ValueId view, ValueId constant);
  // Whether the value is an output of an offered node, or a view of one.
  bool is_offered(ValueId value) const;

  // A node that the graph needs, and that is no view.
  struct Reader {
    const ValueIds& inputs;
    ValueId first_output;
  };
  // Which of the nodes to fold. They are in dependency order. Linear in their inputs.
  std::vector<bool> choose(const std::vector<Reader>& nodes, const ValueIds& graph_outputs) const;

 private:
  // Bytes that the file would hold once, however many values stand for them. Named by the first of those values.
  struct Content {
    uint64_t bytes = 0;
    uint32_t depth = 0;  // how many offered nodes in a row lead to it; 0 for a constant of the model's
    uint32_t steps = 0;  // how many run in all to compute it
  };
  struct Offer {
    ValueIds sources;  // contents, each once. Indices and the like are not among them
    ValueIds results;
    Folded data;
  };
  class Ledger;

  ValueId content_of(ValueId value) const;
  std::string key_of(const Call& call, const ValueIds& inputs, const Types& types) const;

  std::map<ValueId, ValueId> same_as_;
  std::map<ValueId, Content> contents_;
  std::map<std::string, Offer> offers_;       // nodes with the same key give the same bytes
  std::map<ValueId, const Offer*> offer_of_;  // by a node's first output
};

}  // namespace omc::onnx_import
