#pragma once

#include <cstdint>
#include <vector>

#include "program/plan.h"
#include "schedule/effort.h"
#include "schedule/schedule.h"

namespace omc::driver {

// Offsets that hold for every schedule that obeys the edges.
struct CappedPlan {
  program::MemoryPlan plan;
  std::vector<schedule::MemoryEdge> edges;
};

// Gives up as little of `parallel` as it can to get within `cap`. If nothing does, the result is the smallest plan
// found, which is above the cap. With `keep_order`, the order closest to that of `parallel` wins, not the fastest.
CappedPlan plan_within(const program::Program& program, const schedule::Problem& problem,
                       const schedule::Schedule& parallel, uint64_t cap, schedule::Effort effort, bool keep_order);

}  // namespace omc::driver
