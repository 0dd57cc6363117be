#include "schedule/modelled_time.h"

#include "schedule/split.h"
#include "timing/simulate.h"

namespace omc::schedule {

Time modelled_time(const Problem& problem, const program::TaskList& tasks) {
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
  return timing::simulate(steps, problem.machine.pools).end;
}

Time modelled_time(const Problem& problem, const Schedule& schedule) {
  return modelled_time(problem, split_streams(problem, schedule, kNoQueueLimit));
}

}  // namespace omc::schedule
