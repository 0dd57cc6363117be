#pragma once

#include "program/plan.h"
#include "schedule/schedule.h"

namespace omc::schedule {

Time modelled_time(const Problem& problem, const program::TaskList& tasks);
// With no stream split.
Time modelled_time(const Problem& problem, const Schedule& schedule);

}  // namespace omc::schedule
