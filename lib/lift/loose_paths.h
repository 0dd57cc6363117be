#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/survey.h"
#include "lift/loose_ops.h"

namespace omc::lift {

// LooseOps for a model that may have gears or branches. What another compiler's op needs of memory and order shows only
// in a run of the model. So each op is lifted from the first path that runs it. The functions are those of LooseOps.
class LoosePaths {
 public:
  LoosePaths(const om::Model& model, const Soc& soc, graph::Graph& graph);

  std::string obstacle() const;
  graph::TensorId add_tensor(om::OpId op, uint32_t port);
  graph::NodeId add_node(om::OpId op, std::vector<graph::TensorId> inputs, const std::vector<graph::TensorId>& outputs);
  graph::TensorId hand_over(om::OpId op, uint32_t port, graph::TensorId tensor);
  void add_orders(const IdVector<om::OpId, graph::NodeId>& nodes);

 private:
  struct Home {
    LooseOps* ops = nullptr;
    om::OpId op;  // in the model of that path
  };

  om::OpId in_whole(const analysis::Run& run, om::OpId op) const;
  Home home_of(om::OpId op) const;

  const om::Model& model_;
  graph::Graph& graph_;
  const analysis::Survey survey_;
  std::unordered_map<int64_t, om::OpId> by_id_;  // empty for a model without paths
  std::deque<LooseOps> paths_;                   // one for each run of the survey
  IdVector<om::OpId, Home> homes_;
};

}  // namespace omc::lift
