#include "lift/choices.h"

#include "graph/branches.h"
#include "lift/additions.h"

namespace omc::lift {

Choices::Choices(const om::Model& model, graph::Graph& graph)
    : model_(model), graph_(graph), feeds_switch_(model.ops.size()) {
  if (model.label_num == 0) return;
  for (const om::OpId id : model.ops.ids()) {
    const om::Op& op = model.ops[id];
    if (op.type == om::op_type::kSwitch) {
      const om::OpId copy = op.inputs.size() == 1 ? op.inputs[0].source : om::OpId();
      require_as_written(copy && !op.labels.empty() && model.ops[copy].inputs.size() == 1, op);
      feeds_switch_[copy] = true;
    } else if (op.type == om::op_type::kMerge) {
      require_as_written(op.labels.size() > 1 && op.inputs.size() == op.labels.size() * op.outputs.size(), op);
      for (uint32_t at = 0; at < op.labels.size(); ++at) entries_[op.labels[at]] = {id, at};
    }
  }
  if (!model.gears) return;
  graph.gears = std::make_shared<om::Gears>(om::Gears{model.gears->kind, model.gears->values, model.gears->inputs});
}

bool Choices::skip(om::OpId id) {
  const om::Op& op = model_.ops[id];
  if (model_.label_num == 0 || op.type == om::op_type::kMerge) return false;
  if (op.type == om::op_type::kSwitch && !first_switch_) first_switch_ = id;
  const bool is_label = op.type == om::op_type::kLabelSet && !op.labels.empty();
  if (const auto entry = is_label ? entries_.find(op.labels[0]) : entries_.end(); entry != entries_.end()) {
    const auto [merge, position] = entry->second;
    if (position == 0) {
      open_.push_back({merge, std::exchange(first_switch_, {}), graph::BranchId(graph_.branch_count)});
      graph_.branch_count += model_.ops[merge].labels.size();
    }
    require_as_written(!open_.empty() && open_.back().merge == merge && open_.back().first_switch, op);
    open_.back().current = graph::BranchId(open_.back().first.index() + position);
  }
  return feeds_switch_[id] || op.kind() == om::OpKind::ControlFlow;
}

Choices::Closed Choices::close(om::OpId id) {
  const om::Op& merge = model_.ops[id];
  require_as_written(!open_.empty() && open_.back().merge == id, merge);
  const Open choice = open_.back();
  open_.pop_back();
  const om::Op& first_switch = model_.ops[choice.first_switch];
  const bool picks_gear = model_.gears && open_.empty();
  require_as_written(!picks_gear || (choice.first.index() == 0 && merge.labels.size() == model_.gears->values.size()),
                     merge);
  // An If runs its last branch for 0, and a Case its first.
  const bool is_if = !picks_gear && first_switch.labels[0] != merge.labels[0];
  graph::Node node{.name = merge.name, .op = std::string(is_if ? graph::kIf : graph::kCase)};
  for (uint32_t at = 0; at < merge.labels.size(); ++at) node.branches.emplace_back(choice.first.index() + at);
  node.sources = merge.sources;
  node.module_path = merge.module_path;
  return {std::move(node), &model_.ops[first_switch.inputs[0].source]};
}

}  // namespace omc::lift
