#include "lift/loose_paths.h"

#include "graph/branches.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {

using graph::TensorId;
using om::OpId;

LoosePaths::LoosePaths(const om::Model& model, const Soc& soc, graph::Graph& graph)
    : model_(model), graph_(graph), survey_(model), homes_(model.ops.size()) {
  if (survey_.paths) {
    for (const OpId id : model.ops.ids()) by_id_.emplace(model.ops[id].id, id);
  }
  for (const analysis::Run& run : survey_.runs) {
    LooseOps& ops = paths_.emplace_back(run.analysis, soc, graph);
    for (const OpId id : run.analysis.model.ops.ids()) {
      Home& home = homes_[in_whole(run, id)];
      if (home.ops == nullptr) home = {&ops, id};
    }
  }
}

OpId LoosePaths::in_whole(const analysis::Run& run, OpId op) const {
  return survey_.paths ? by_id_.at(run.analysis.model.ops[op].id) : op;
}

LoosePaths::Home LoosePaths::home_of(OpId op) const {
  if (homes_[op].ops == nullptr) fail("op {} is in no gear or branch that can run", quote(model_.ops[op].name));
  return homes_[op];
}

std::string LoosePaths::obstacle() const {
  for (const LooseOps& ops : paths_) {
    if (std::string found = ops.obstacle(); !found.empty()) return found;
  }
  return {};
}

TensorId LoosePaths::add_tensor(OpId op, uint32_t port) {
  const Home home = home_of(op);
  const TensorId tensor = home.ops->add_tensor(home.op, port);
  // On a path, the result of a branch has the name of the output that it becomes.
  if (survey_.paths) graph_.tensors[tensor].name = model_.ops[op].outputs[port].desc.name;
  return tensor;
}

graph::NodeId LoosePaths::add_node(OpId op, std::vector<TensorId> inputs, const std::vector<TensorId>& outputs) {
  const Home home = home_of(op);
  return home.ops->add_node(home.op, std::move(inputs), outputs);
}

TensorId LoosePaths::hand_over(OpId op, uint32_t port, TensorId tensor) {
  const Home home = homes_[op];
  return home.ops != nullptr ? home.ops->hand_over(home.op, port, tensor) : tensor;
}

void LoosePaths::add_orders(const IdVector<OpId, graph::NodeId>& nodes) {
  for (size_t at = 0; at < paths_.size(); ++at) {
    const analysis::Run& run = survey_.runs[at];
    IdVector<OpId, graph::NodeId> on_path;
    for (const OpId id : run.analysis.model.ops.ids()) on_path.push_back(nodes[in_whole(run, id)]);
    paths_[at].add_orders(on_path);
  }
  graph::lift_orders_out_of_branches(graph_);
}

}  // namespace omc::lift
