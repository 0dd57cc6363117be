#pragma once

#include <cstdint>

#include "schedule/effort.h"
#include "schedule/schedule.h"

namespace omc::schedule {

// Orders the jobs and puts them on lanes, for the least modelled time and then the fewest events.
Schedule assign_streams(const Problem& problem, uint32_t parallel_lanes, Effort effort);
// The same, but jobs enter the search in the order given, and not by urgency.
Schedule assign_streams(const Problem& problem, uint32_t parallel_lanes, Effort effort, const Order& order);

// Plain list scheduling in the order given.
Schedule assign_in_order(const Problem& problem, uint32_t parallel_lanes, const Order& order);

}  // namespace omc::schedule
