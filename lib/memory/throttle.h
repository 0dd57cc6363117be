#pragma once

#include <cstdint>

#include "memory/footprint.h"
#include "schedule/modelled_time.h"

namespace omc::memory {

constexpr int64_t kNoBudget = INT64_MAX;

struct Throttled {
  schedule::Schedule schedule;
  int64_t bytes = 0;  // the most that can be live together, however the streams run; a packing needs a little more
};

// Puts the jobs on the lanes that they have in `lanes`, and makes a job wait for memory where its stream would
// otherwise run so far ahead that more than `budget` bytes are live. The peak of `order` must be within the budget.
// `starts` are the times of `lanes`; with no budget, they may be empty.
Throttled throttle(const schedule::Problem& problem, const Footprint& footprint, const schedule::Schedule& lanes,
                   const schedule::Starts& starts, const schedule::Order& order, int64_t budget);

}  // namespace omc::memory
