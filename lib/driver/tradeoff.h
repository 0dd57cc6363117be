#pragma once

#include <cstdint>
#include <vector>

#include "driver/planner.h"
#include "memory/throttle.h"

namespace omc::driver {

// Nobody would miss so little memory, so no time is given up to go below it.
constexpr int64_t kNegligibleBytes = 256 << 10;

inline bool is_clearly_below(int64_t bytes, int64_t other) { return bytes + bytes / 8 < other; }

// A schedule from which leaner ones are made. Its jobs keep their lanes, and wait where memory is short.
struct Base {
  schedule::Schedule schedule;
  schedule::Starts starts;
  schedule::Order order;  // in which the jobs get their memory
  int64_t peak;           // of live bytes in that order

  timing::Time time() const { return starts.back(); }
};

// The schedules between the fastest one and the one that needs least memory.
struct Tradeoff {
  // Time and memory as one figure. Less is better.
  double cost(timing::Time time, int64_t bytes) const;

  // First the fastest schedule, and then list schedules in orders with lower peaks, such as `lean`.
  std::vector<Base> bases(const schedule::Order& lean) const;

  const Planner& planner;
  const schedule::Problem& problem;
  const Streams& fastest;
  bool may_move = planner.options.kept.empty();  // otherwise all jobs stay on the lanes that they have in `fastest`
  memory::Footprint footprint{planner.program, problem.jobs.size()};
};

}  // namespace omc::driver
