#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/survey.h"
#include "lift/foreign_run.h"

namespace omc::lift {

// Lifts another compiler's ops so that they can leave their file: to be linked with others, cut or edited. Only the
// ops that have kernels, and concats by layout, stay opaque. Inputs, constants and views become omc's own, and the
// binaries become the graph's kernels. The caller walks the ops in order, and adds omc's own ones itself.
//
// What an op needs of memory and order shows only in a run of the model. So in a model with gears or branches, each op
// is lifted from the first path that runs it.
class LooseOps {
 public:
  // The model has neither event ops nor cache tasks.
  LooseOps(const om::Model& model, const Soc& soc, graph::Graph& graph);

  // Why the ops cannot leave the file after all; empty if they can.
  std::string obstacle() const;

  // Adds a tensor for a foreign op's output, under a name that no other has.
  graph::TensorId add_tensor(om::OpId op, uint32_t port);
  // Adds the node of a foreign op that is no input, constant or NetOutput, and returns it if others can follow it.
  graph::NodeId add_node(om::OpId op, std::vector<graph::TensorId> inputs, const std::vector<graph::TensorId>& outputs);
  // For the output of any other op. If a foreign op overwrites it or ties it to its own tensors, that op gets a copy,
  // since the bytes may be a constant or have other readers. Returns the tensor that later ops are to read.
  graph::TensorId hand_over(om::OpId op, uint32_t port, graph::TensorId tensor);
  // Call it last, with the node of each op.
  void add_orders(const IdVector<om::OpId, graph::NodeId>& nodes);

 private:
  struct Home {
    const ForeignRun* run = nullptr;
    om::OpId op;  // in the model of that run
  };

  Home home_of(om::OpId op) const;
  om::OpId in_whole(const ForeignRun& run, om::OpId op) const;
  std::string unique(std::string name);
  void add_task(const ForeignRun& run, om::OpId id, graph::Node& node, graph::OpaqueOp& opaque);
  std::string add_kernel(const om::Op& op);

  const om::Model& model_;
  const Soc& soc_;
  graph::Graph& graph_;
  const analysis::Survey survey_;
  std::deque<ForeignRun> runs_;        // one for each of the survey's
  std::map<int64_t, om::OpId> by_id_;  // empty for a model without paths
  IdVector<om::OpId, Home> homes_;
  std::map<std::string_view, Blob> store_;
  std::map<std::pair<om::OpId, uint32_t>, std::string> output_names_;
  std::set<std::string> names_;
};

}  // namespace omc::lift
