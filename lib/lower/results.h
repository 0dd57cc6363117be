#pragma once

#include "lower/storage.h"

namespace omc::lower {

// Places the outputs of choices so that their branches need few copies. An output lies, by preference:
//  1. on bytes from outside the choice, if every branch leaves the result there, as with a cache that is updated in
//     place;
//  2. in a new buffer, which each branch's result moves into if it fills a buffer of that branch.
// Any other result is copied at the end of its branch.
class ResultPlacer {
 public:
  ResultPlacer(const graph::Graph& graph, const Soc& soc, Storage& storage)
      : graph_(graph), soc_(soc), storage_(storage) {}

  // Call these two for each node in order: the first if it is a choice, and the second once its outputs have places.
  void place_outputs(graph::NodeId choice);
  void note_outputs(graph::NodeId node);
  // Moves the results, with their views and aliases.
  void finish();

 private:
  struct Facts {
    graph::TensorId first;  // the first output of a node that lies in the buffer
    program::BufferId moves_to;
  };

  Facts& facts_of(program::BufferId buffer);
  graph::BranchId branch_of(graph::TensorId tensor) const;
  bool stays_outside(const graph::Node& choice, size_t port);
  bool can_move(const Place& result, graph::BranchId branch);

  const graph::Graph& graph_;
  const Soc& soc_;
  Storage& storage_;
  IdVector<program::BufferId, Facts> facts_;
};

}  // namespace omc::lower
