#pragma once

#include "program/plan.h"
#include "schedule/schedule.h"

namespace omc::schedule {

Time modelled_time(const Problem& problem, const program::TaskList& tasks);
// With no stream split.
Time modelled_time(const Problem& problem, const Schedule& schedule);

using Starts = IdVector<LaunchId, Time>;
// When each job starts. That of END_GRAPH is the modelled time.
Starts modelled_starts(const Problem& problem, const Schedule& schedule);
// The jobs in the order in which they start, as far as the order of each lane and of the task list allows.
Order by_start(const Problem& problem, const Schedule& schedule, Starts starts);

}  // namespace omc::schedule
