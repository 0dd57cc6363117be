#pragma once

#include <map>
#include <vector>

#include "graph/graph.h"
#include "om/model.h"

namespace omc::lift {

// Finds the gears and branches of a file of omc's again. There, the ops of a choice come in the order of its tasks:
// the switches, then each branch after its label, and last the merge op.
class Choices {
 public:
  Choices(const om::Model& model, graph::Graph& graph);

  // Call it for each op in order. True if the op only steers, so that no node stands for it.
  bool skip(om::OpId op);
  // The branch that the ops have reached.
  graph::BranchId branch() const { return open_.empty() ? graph::BranchId() : open_.back().current; }

  struct Closed {
    graph::Node node;      // with its name, its op and its branches
    const om::Op* reader;  // the op that reads its first input, and has its control edges
  };
  Closed close(om::OpId merge);

 private:
  struct Open {
    om::OpId merge;
    om::OpId first_switch;
    graph::BranchId first;
    graph::BranchId current;
  };

  const om::Model& model_;
  graph::Graph& graph_;
  IdVector<om::OpId, bool> feeds_switch_;
  std::map<uint32_t, std::pair<om::OpId, uint32_t>> entries_;  // by its label, the merge and position of each branch
  om::OpId first_switch_;                                      // of the choice that comes next
  std::vector<Open> open_;
};

}  // namespace omc::lift
