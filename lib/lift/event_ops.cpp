#include "lift/event_ops.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/ordering.h"
#include "lift/understood.h"
#include "om/task_fields.h"

namespace omc::lift {
namespace {

using om::OpId;

bool follows_directly(const om::Op& op, OpId earlier) {
  return std::any_of(op.inputs.begin(), op.inputs.end(), [&](const om::Input& in) { return in.source == earlier; }) ||
         std::find(op.control_inputs.begin(), op.control_inputs.end(), earlier) != op.control_inputs.end();
}

void bridge_events(om::Model& model) {
  const analysis::Ordering order(model);
  IdVector<OpId, OpId> sender(model.ops.size());
  for (const om::TaskId id : model.tasks.ids()) {
    const om::Task& wait = model.tasks[id];
    if (wait.type != om::TaskType::EventWait || !wait.op || !order.partner(id)) continue;
    const OpId send = model.tasks[order.partner(id)].op;
    if (send && is_event_op(model.ops[send]) && is_event_op(model.ops[wait.op])) sender[wait.op] = send;
  }
  for (const OpId id : model.ops.ids()) {
    om::Op& op = model.ops[id];
    for (const OpId receiver : std::vector(op.control_inputs.get())) {
      if (!sender[receiver]) continue;
      for (const OpId earlier : std::vector(model.ops[sender[receiver]].control_inputs.get())) {
        if (earlier < id && !follows_directly(op, earlier)) op.control_inputs.push_back(earlier);
      }
    }
  }
}

}  // namespace

om::Model without_event_ops(om::Model model) {
  if (std::none_of(model.ops.begin(), model.ops.end(), is_event_op)) return model;
  bridge_events(model);
  IdVector<OpId, OpId> moved(model.ops.size());
  std::unordered_map<int64_t, uint32_t> new_id;
  IdVector<OpId, om::Op> kept;
  for (const OpId id : model.ops.ids()) {
    if (is_event_op(model.ops[id])) continue;
    moved[id] = kept.add(std::move(model.ops[id]));
    new_id[std::exchange(kept.back().id, moved[id].index())] = moved[id].index();
  }
  for (om::Op& op : kept) {
    for (om::Input& input : op.inputs) input.source = input.source ? moved[input.source] : OpId();
    for (OpId& earlier : op.control_inputs) earlier = moved[earlier];
    std::erase(op.control_inputs.edit(), OpId());
  }
  for (om::Task& task : model.tasks) {
    if (task.op) task.op = moved[task.op];
    om::renumber_origins(task, [&](uint32_t old) { return new_id.try_emplace(old, old).first->second; });
  }
  model.ops = std::move(kept);
  return model;
}

}  // namespace omc::lift
