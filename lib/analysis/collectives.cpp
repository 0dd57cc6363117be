#include "analysis/collectives.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/actors.h"
#include "om/hccl.h"
#include "om/hidden_inputs.h"

namespace omc::analysis {
namespace {

// In a SuperKernel's format, each token of a member starts with that member's id.
bool gets_group_context(const om::Task& task, const om::Op& op) {
  if (om::communication_groups(op.attrs).empty() || !task.kernel) return false;
  return om::has_group_context(task.kernel->args_format, op.parent ? fmt::format("skn{}", op.id) : "");
}

Channel channel_of(const om::HcclCall& call) {
  if (!call.source && !call.destination) return {call.group};
  return {call.group, Route{call.source, call.destination, call.tag}};
}

}  // namespace

std::vector<std::string> groups_of_kernel(const om::Model& model, const om::Task& task, OpId id, uint32_t launch) {
  const om::Op& op = model.ops[id];
  const std::string_view stated =
      launch < op.launches.size() ? op.launches[launch].collective.get() : std::string_view();
  return om::groups_met(stated, gets_group_context(task, op), op.attrs);
}

std::map<Channel, std::vector<ActorId>> find_collectives(const om::Model& model, const Dataflow& flow) {
  std::map<Channel, std::vector<ActorId>> channels;
  for (const ActorId id : flow.actors.ids()) {
    const Actor& actor = flow.actors[id];
    prefetch_task(model, flow, id);
    const om::Task& task = model.tasks[actor.task];
    const om::Op& op = model.ops[actor.op];
    if (task.type == om::TaskType::Hccl) {
      channels[channel_of(om::hccl_call(task, op))].push_back(id);
    } else if (!op.foreign() || actor.launch + 1 == flow.actors_of(actor.op).size()) {
      // atc's fused ops start a server on the AI CPU before their kernel. The two run together, and count as one.
      for (std::string& group : groups_of_kernel(model, task, actor.op, actor.launch)) {
        channels[{std::move(group)}].push_back(id);
      }
    }
  }
  // omc lists its ops in the order of the description. For atc's, HCCL counts along the task list.
  if (!model.foreign()) return channels;
  const auto task_of = [&](ActorId actor) { return flow.task_of(actor); };
  for (auto& [channel, actors] : channels) std::ranges::stable_sort(actors, {}, task_of);
  return channels;
}

}  // namespace omc::analysis
