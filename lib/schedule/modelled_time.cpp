#include "schedule/modelled_time.h"

#include <algorithm>

#include "schedule/split.h"
#include "timing/simulate.h"

namespace omc::schedule {
namespace {

timing::Timeline timeline_of(const Problem& problem, const program::TaskList& tasks) {
  std::vector<timing::Step> steps;
  steps.reserve(tasks.entries.size());
  IdVector<om::EventId, uint32_t> latest_record(tasks.event_num);
  for (const program::Entry& entry : tasks.entries) {
    timing::Step step{.stream = entry.stream.index(), .duration = problem.machine.event};
    switch (entry.kind) {
      case program::EntryKind::Launch:
        step.duration = problem.jobs[entry.launch].duration;
        step.cores = problem.jobs[entry.launch].cores;
        break;
      case program::EntryKind::Record: latest_record[entry.event] = static_cast<uint32_t>(steps.size()); break;
      case program::EntryKind::Wait: step.awaits = latest_record[entry.event]; break;
      case program::EntryKind::End: step.duration = 0; break;
    }
    steps.push_back(step);
  }
  return timing::simulate(steps, problem.machine.pools);
}

}  // namespace

Time modelled_time(const Problem& problem, const program::TaskList& tasks) { return timeline_of(problem, tasks).end; }

Time modelled_time(const Problem& problem, const Schedule& schedule) {
  return modelled_time(problem, split_streams(problem, schedule, kNoQueueLimit));
}

Starts modelled_starts(const Problem& problem, const Schedule& schedule) {
  const program::TaskList tasks = split_streams(problem, schedule, kNoQueueLimit);
  const timing::Timeline timeline = timeline_of(problem, tasks);
  Starts starts(problem.jobs.size(), timeline.end);
  for (size_t at = 0; at < tasks.entries.size(); ++at) {
    const program::Entry& entry = tasks.entries[at];
    if (entry.kind == program::EntryKind::Launch) starts[entry.launch] = timeline.spans[at].start;
  }
  return starts;
}

Order by_start(const Problem& problem, const Schedule& schedule, Starts starts) {
  IdVector<LaneId, Time> latest(schedule.lane_count());
  for (const LaunchId job : schedule.order()) {
    for (const LaunchId earlier : problem.listed_before[job]) starts[job] = std::max(starts[job], starts[earlier]);
    starts[job] = latest[schedule.lane(job)] = std::max(starts[job], latest[schedule.lane(job)]);
  }
  Order order = schedule.order();
  std::stable_sort(order.begin(), order.end(), [&](LaunchId a, LaunchId b) { return starts[a] < starts[b]; });
  return order;
}

}  // namespace omc::schedule
