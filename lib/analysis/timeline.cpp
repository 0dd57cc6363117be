#include "analysis/timeline.h"

#include <algorithm>
#include <cmath>

#include "analysis/actors.h"
#include "support/limits.h"
#include "timing/simulate.h"

namespace omc::analysis {
namespace {

using timing::Time;

// Lays the members out from time 0, each as early as its predecessors allow, and returns when the last ends.
Time lay_out_members(const Analysis& analysis, TaskId task, Timeline& timeline) {
  Time end = 0;
  for (const Actor& member : analysis.flow.members_of(task)) {
    const ActorId id = analysis.flow.id_of(member);
    Time start = 0;
    for (const ActorId earlier : analysis.members.predecessors(id))
      start = std::max(start, timeline.actors[earlier].end);
    timeline.actors[id] = {start, start + timing::from_us(timeline.costs[id].us)};
    end = std::max(end, timeline.actors[id].end);
  }
  return end;
}

void assign_costs(const Analysis& analysis, Timeline& timeline) {
  const Dataflow& flow = analysis.flow;
  const Soc& soc = soc_of(analysis.model);
  timeline.costs.reserve(flow.actors.size());
  for (const Actor& actor : flow.actors) timeline.costs.add(cost_of(analysis.model, flow, actor, soc));
  // A SuperKernel of another compiler takes as long as its members do.
  for (const Actor& actor : flow.actors) {
    if (actor.is_member || flow.members_of(actor.task).empty() || launch_info(analysis.model, actor)) continue;
    const double members_us = timing::to_us(lay_out_members(analysis, actor.task, timeline));
    timeline.costs[flow.id_of(actor)].us = std::min(members_us, limits::kCostUs);
  }
  // Work that names no op counts only its launch, which is a guess too. A member's cost counts through its task's.
  for (const TaskId task : analysis.model.tasks.ids()) {
    if (role_of(analysis.model.tasks[task].type) != Role::Work) continue;
    timeline.estimated |= !flow.actor_of[task] || timeline.costs[flow.actor_of[task]].estimated;
  }
}

// The tasks as steps of the simulation. Markers and END_GRAPH are free, so they take no part in it.
std::vector<timing::Step> steps_of(const Analysis& analysis, const Timeline& timeline,
                                   IdVector<TaskId, uint32_t>& step_of, std::vector<TaskId>& task_of_step) {
  const timing::Machine& machine = timeline.machine;
  std::vector<timing::Step> steps;
  steps.reserve(step_of.size());
  task_of_step.reserve(step_of.size());
  for (const TaskId task : analysis.order.run_order()) {
    const Role role = role_of(analysis.model.tasks[task].type);
    if (role == Role::Marker || role == Role::End) continue;
    timing::Step step{.stream = analysis.order.lane_of(task),
                      .duration = role == Role::Work ? machine.launch : machine.event};
    if (role == Role::Wait) step.awaits = step_of[analysis.order.partner(task)];
    if (const ActorId actor = analysis.flow.actor_of[task]) {
      const Cost& cost = timeline.costs[actor];
      step.duration += timing::from_us(cost.us);
      step.cores = cost.demand_on(machine);
    }
    step_of[task] = static_cast<uint32_t>(steps.size());
    steps.push_back(step);
    task_of_step.push_back(task);
  }
  return steps;
}

void simulate_tasks(const Analysis& analysis, Timeline& timeline) {
  const size_t tasks = analysis.model.tasks.size();
  IdVector<TaskId, uint32_t> step_of(tasks, timing::kNoStep);
  std::vector<TaskId> task_of_step;
  const timing::Timeline run =
      timing::simulate(steps_of(analysis, timeline, step_of, task_of_step), timeline.machine.pools);
  // Only now, since a large compile has its peak of memory during the simulation.
  timeline.tasks.resize(tasks);
  timeline.held_by.resize(tasks);
  timeline.end = run.end;
  TaskId last;
  for (const TaskId task : analysis.order.run_order()) {
    if (const uint32_t step = step_of[task]; step != timing::kNoStep) {
      timeline.tasks[task] = {run.spans[step].start, run.spans[step].end};
      if (run.spans[step].held_by != timing::kNoStep) timeline.held_by[task] = task_of_step[run.spans[step].held_by];
      if (run.spans[step].end == run.end) last = task;
    } else {
      const TaskId previous = analysis.order.previous(task);
      const Time reached = previous ? timeline.tasks[previous].end : 0;
      timeline.tasks[task] = {reached, reached};
    }
  }
  for (; last; last = timeline.held_by[last]) timeline.critical_path.push_back(last);
  std::reverse(timeline.critical_path.begin(), timeline.critical_path.end());
}

// The task's own cost rules, so the members are stretched or squeezed to fill it.
void place_members(const Analysis& analysis, TaskId task, Timeline& timeline) {
  const Span whole = timeline.tasks[task];
  const Time start = whole.start + timeline.machine.launch;
  const Time length = lay_out_members(analysis, task, timeline);
  const double scale = length == 0 ? 0 : static_cast<double>(whole.end - start) / static_cast<double>(length);
  const auto placed = [&](Time time) { return start + std::llround(static_cast<double>(time) * scale); };
  for (const Actor& member : analysis.flow.members_of(task)) {
    Span& span = timeline.actors[analysis.flow.id_of(member)];
    span = whole.ran() ? Span{placed(span.start), placed(span.end)} : Span{};
  }
}

timing::Overheads overheads_of(const om::Model& model, std::optional<timing::Overheads> overheads) {
  const timing::Overheads given = overheads.value_or(model.notes ? model.notes->overheads : timing::Overheads{});
  const auto sane = [](double us) { return us > 0 ? std::min(us, limits::kCostUs) : 0; };
  return {sane(given.launch_us_on(soc_of(model))), sane(given.event_us)};
}

}  // namespace

Timeline model_timeline(const Analysis& analysis, std::optional<timing::Overheads> overheads) {
  Timeline timeline{timing::Machine(soc_of(analysis.model), overheads_of(analysis.model, overheads))};
  timeline.actors.resize(analysis.flow.actors.size());
  assign_costs(analysis, timeline);
  simulate_tasks(analysis, timeline);
  for (const Actor& actor : analysis.flow.actors) {
    if (actor.is_member) continue;
    timeline.actors[analysis.flow.id_of(actor)] = timeline.tasks[actor.task];
    place_members(analysis, actor.task, timeline);
  }
  return timeline;
}

}  // namespace omc::analysis
