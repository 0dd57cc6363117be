#include "analysis/actors.h"

#include <algorithm>
#include <numeric>

#include "args/format.h"
#include "support/error.h"
#include "support/prefetch.h"

namespace omc::analysis {
namespace {

bool lists(const std::vector<uint32_t>& ports, uint32_t port) { return std::ranges::find(ports, port) != ports.end(); }

}  // namespace

Dataflow find_actors(const om::Model& model) {
  // A task that names no op reads as naming op 0, which is normally a graph input.
  IdVector<OpId, bool> can_act;
  for (const om::Op& op : model.ops) can_act.push_back(!op.parent && !is_graph_input(op));
  const auto acts = [&](const om::Task& task) {
    return task.op && role_of(task.type) == Role::Work && can_act[task.op];
  };
  Dataflow flow;
  IdVector<OpId, TaskId> last_task(model.ops.size());
  flow.first_actor.resize(model.ops.size() + 1);
  for (const TaskId id : model.tasks.ids()) {
    if (!acts(model.tasks[id])) continue;
    ++flow.first_actor[model.tasks[id].op.index() + 1];
    last_task[model.tasks[id].op] = id;
  }
  const auto is_member = [&](const om::Op& op) {
    return op.parent && last_task[op.parent] && (op.member || op.kernel);
  };
  for (const OpId id : model.ops.ids()) flow.first_actor[id.index() + 1] += is_member(model.ops[id]) ? 1 : 0;
  std::partial_sum(flow.first_actor.begin(), flow.first_actor.end(), flow.first_actor.begin());

  flow.actors.resize(flow.first_actor.back());
  flow.actor_of.resize(model.tasks.size());
  IdVector<OpId, uint32_t> launches(model.ops.size());
  for (const TaskId id : model.tasks.ids()) {
    if (!acts(model.tasks[id])) continue;
    const OpId op = model.tasks[id].op;
    flow.actor_of[id] = ActorId(flow.first_actor[op.index()] + launches[op]);
    flow.actors[flow.actor_of[id]] = {id, op, launches[op]++};
  }
  for (const OpId id : model.ops.ids()) {
    const om::Op& op = model.ops[id];
    if (is_member(op)) flow.actors[ActorId(flow.first_actor[id.index()])] = {last_task[op.parent], id, 0, true};
  }
  return flow;
}

std::span<const Actor> Dataflow::members_of(TaskId task) const {
  if (!actor_of[task]) return {};
  const auto first = actors.begin() + actor_of[task].index() + 1;
  return {first, std::find_if(first, actors.end(), [&](const Actor& actor) { return actor.task != task; })};
}

void prefetch_task(const om::Model& model, const Dataflow& flow, ActorId now) {
  constexpr size_t kDistance = 16;
  if (const ActorId later(now.index() + kDistance); later.index() < flow.actors.size()) {
    prefetch(&model.tasks[flow.actors[later].task]);
  }
}

const om::LaunchInfo* launch_info(const om::Model& model, const Actor& actor) {
  const std::vector<om::LaunchInfo>& launches = model.ops[actor.op].launches;
  return actor.launch < launches.size() ? &launches[actor.launch] : nullptr;
}

Touches::Touches(const om::Model& model, const Actor& actor) : info_(launch_info(model, actor)) {
  const om::Task& task = model.tasks[actor.task];
  if (task.type != om::TaskType::CustomKernel || !task.kernel || task.kernel->args_format.empty()) return;
  std::vector<args::ArgDesc> tokens;
  try {
    tokens = args::parse_literal(task.kernel->args_format);
  } catch (const Error&) {
    return;  // verify reports the format; until it is mended the launch may touch anything
  }
  inputs_.all = outputs_.all = workspaces_.all = false;
  for (const args::ArgDesc& token : tokens) {
    const auto name = [&](Ports& ports) {
      ports.all |= token.ir_idx < 0;
      ports.named.push_back(static_cast<uint32_t>(token.ir_idx));
    };
    switch (token.addr_type) {
      case args::AddrType::InputInstance: name(inputs_); break;
      case args::AddrType::OutputInstance: name(outputs_); break;
      case args::AddrType::Workspace: name(workspaces_); break;
      case args::AddrType::Input:
      case args::AddrType::InputDesc: inputs_.all = true; break;
      case args::AddrType::Output:
      case args::AddrType::OutputDesc: outputs_.all = true; break;
      default: break;
    }
  }
  for (Ports* ports : {&inputs_, &outputs_, &workspaces_}) std::sort(ports->named.begin(), ports->named.end());
}

bool Touches::Ports::has(uint32_t port) const { return all || std::binary_search(named.begin(), named.end(), port); }

Touches::Mode Touches::output(uint32_t port) const {
  if (!outputs_.has(port)) return Mode::None;
  return info_ && lists(info_->read_only_outputs, port) ? Mode::Read : Mode::Write;
}

Touches::Mode Touches::workspace(uint32_t port) const {
  if (!workspaces_.has(port)) return Mode::None;
  return info_ && lists(info_->read_only_workspaces, port) ? Mode::Read : Mode::Write;
}

}  // namespace omc::analysis
