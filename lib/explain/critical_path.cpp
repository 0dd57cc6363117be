#include "explain/critical_path.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

namespace omc::explain {
namespace {

using analysis::Analysis;
using analysis::Role;
using analysis::Timeline;
using om::TaskId;

// Keeps the `most` largest, with equal ones in file order.
void rank(std::vector<Share>& shares, size_t most) {
  std::erase_if(shares, [](const Share& share) { return share.tasks == 0; });
  const auto kept = static_cast<ptrdiff_t>(std::min(most, shares.size()));
  std::partial_sort(shares.begin(), shares.begin() + kept, shares.end(),
                    [](const Share& a, const Share& b) { return std::tie(b.time, a.task) < std::tie(a.time, b.task); });
  shares.resize(static_cast<size_t>(kept));
}

}  // namespace

std::string_view name_of(Hold hold) {
  constexpr std::array kNames{"nothing", "stream", "event", "cores"};
  return kNames.at(static_cast<size_t>(hold));
}

timing::Time delay_of(const Analysis& analysis, const Timeline& timeline, TaskId task) {
  if (!timeline.tasks[task].ran()) return 0;
  const TaskId previous = analysis.order.previous(task);
  return timeline.tasks[task].start - (previous ? timeline.tasks[previous].end : 0);
}

Hold hold_of(const Analysis& analysis, const Timeline& timeline, TaskId task) {
  const TaskId holder = timeline.held_by[task];
  if (!holder) return Hold::Nothing;
  if (holder == analysis.order.partner(task) && analysis::role_of(analysis.model.tasks[task].type) == Role::Wait) {
    return Hold::Event;
  }
  return delay_of(analysis, timeline, task) > 0 ? Hold::Cores : Hold::Stream;
}

TaskId holder_of(const Analysis& analysis, const Timeline& timeline, TaskId task) {
  const TaskId holder = timeline.held_by[task];
  return hold_of(analysis, timeline, task) == Hold::Event ? analysis.order.work_before(holder) : holder;
}

bool is_critical(const Timeline& timeline, TaskId task) {
  return std::find(timeline.critical_path.begin(), timeline.critical_path.end(), task) != timeline.critical_path.end();
}

PathCosts cost_critical_path(const Analysis& analysis, const Timeline& timeline) {
  const om::Model& model = analysis.model;
  PathCosts costs{.ops = std::vector<Share>(model.ops.size())};
  std::unordered_map<std::string_view, size_t> type_positions;
  for (const TaskId task : timeline.critical_path) {
    const timing::Time time = timeline.tasks[task].end - timeline.tasks[task].start;
    if (analysis::role_of(model.tasks[task].type) != Role::Work) costs.event_time += time;
    if (!analysis.flow.actor_of[task]) continue;
    if (hold_of(analysis, timeline, task) == Hold::Cores) ++costs.held_by_cores;
    const om::OpId op = model.tasks[task].op;
    const auto [type, is_new] = type_positions.try_emplace(model.ops[op].type, costs.op_types.size());
    if (is_new) costs.op_types.emplace_back();
    for (Share* share : {&costs.ops[op.index()], &costs.op_types[type->second]}) {
      if (share->tasks++ == 0) share->task = task;
      share->time += time;
      share->estimated |= timeline.costs[analysis.flow.actor_of[task]].estimated;
    }
  }
  rank(costs.ops, PathCosts::kOpsListed);
  rank(costs.op_types, costs.op_types.size());
  return costs;
}

}  // namespace omc::explain
