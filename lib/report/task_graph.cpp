// Walks the tasks in a possible order and keeps, for each stream, the units that its next one directly follows. Costs
// O(tasks + edges x log edges). Weakness: many waits and then many records on one stream give their product in edges;
// limits::kDataflowEntries bounds it.
#include "report/task_graph.h"

#include <unordered_map>

#include "support/error.h"
#include "support/limits.h"
#include "support/sort_unique.h"

namespace omc::report {
namespace {

using analysis::Actor;
using analysis::ActorId;
using analysis::Role;
using om::TaskId;

void add_units(const analysis::Analysis& analysis, TaskGraph& graph) {
  const analysis::Dataflow& flow = analysis.flow;
  const Soc& soc = analysis::soc_of(analysis.model);
  std::unordered_map<std::string, uint32_t> funcs;
  const auto add = [&](const Actor& actor) {
    const analysis::Cost cost = analysis::cost_of(analysis.model, flow, actor, soc);
    const bool ai_core = cost.core != Core::AiCpu && cost.core != Core::None;
    const auto [func, is_new] = funcs.try_emplace(kernel_name(analysis.model, actor), graph.kernels.size());
    if (is_new) graph.kernels.push_back(func->first);
    graph.unit_of[flow.id_of(actor)] = graph.units.add(
        {flow.id_of(actor), ai_core && soc.vector_cores == 0 ? Core::Aic : held_core(cost.core, cost.ratio),
         ai_core ? std::max(cost.block_dim, 1U) : 0, cost.core == Core::Mix ? cost.ratio.vector : 1U, func->second});
  };
  graph.unit_of.resize(flow.actors.size());
  for (const TaskId task : analysis.model.tasks.ids()) {
    for (const Actor& member : flow.members_of(task)) add(member);
    if (flow.actor_of[task] && flow.members_of(task).empty()) add(flow.actors[flow.actor_of[task]]);
  }
}

// Links the task's units to `front`, and returns those of them that no other one follows.
std::vector<UnitId> link_task(const analysis::Analysis& analysis, TaskId task, std::vector<UnitId> front,
                              TaskGraph& graph) {
  if (const UnitId whole = graph.unit_of[analysis.flow.actor_of[task]]) {
    graph.units[whole].after = std::move(front);
    return {whole};
  }
  std::vector<UnitId> last;
  for (const Actor& member : analysis.flow.members_of(task)) {
    const ActorId id = analysis.flow.id_of(member);
    std::vector<UnitId>& after = graph.units[graph.unit_of[id]].after;
    for (const ActorId earlier : analysis.members.predecessors(id)) {
      after.push_back(graph.unit_of[earlier]);
      std::erase(last, after.back());
    }
    if (after.empty()) after = front;
    sort_unique(after);
    last.push_back(graph.unit_of[id]);
  }
  return last;
}

}  // namespace

TaskGraph task_graph(const analysis::Analysis& analysis) {
  TaskGraph graph;
  add_units(analysis, graph);
  std::vector<std::vector<UnitId>> fronts(analysis.order.lanes().size());
  IdVector<TaskId, std::vector<UnitId>> recorded(analysis.model.tasks.size());
  size_t entries = 0;
  for (const TaskId task : analysis.order.run_order()) {
    std::vector<UnitId>& front = fronts[analysis.order.lane_of(task)];
    const Role role = analysis::role_of(analysis.model.tasks[task].type);
    if (role == Role::Wait) {
      const std::vector<UnitId> taken = std::move(recorded[analysis.order.partner(task)]);
      front.insert(front.end(), taken.begin(), taken.end());
    } else if (role == Role::Record || analysis.flow.actor_of[task]) {
      sort_unique(front);
      if ((entries += front.size()) > limits::kDataflowEntries) {
        fail("the events give more than {} dependencies, too many to write", limits::kDataflowEntries);
      }
      if (role == Role::Record) {
        recorded[task] = front;
      } else {
        front = link_task(analysis, task, std::move(front), graph);
      }
    }
  }
  return graph;
}

std::string kernel_name(const om::Model& model, const Actor& actor) {
  const om::Op& op = model.ops[actor.op];
  const Boxed<om::KernelTask>& task = model.tasks[actor.task].kernel;
  if (!actor.is_member && task && !task->name.empty()) return task->name;
  return op.kernel && !op.kernel->name.empty() ? op.kernel->name : op.type;
}

}  // namespace omc::report
