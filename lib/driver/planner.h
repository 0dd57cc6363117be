#pragma once

#include <cstdint>
#include <optional>

#include "driver/caps.h"
#include "schedule/schedule.h"

namespace omc::driver {

// A schedule, and the task list that it becomes once full streams are split and the events have their ids.
struct Streams {
  schedule::Schedule schedule;
  program::TaskList tasks;
  timing::Time time = 0;                      // modelled
  std::optional<program::MemoryPlan> memory;  // only if it was asked for
};

// Finds schedules within the caps on streams, events and queues, and packs their memory.
class Planner {
 public:
  Planner(const program::Program& program, const Soc& soc, const PlanOptions& options)
      : program(program), soc(soc), options(options), caps(soc, options) {}

  // The fastest schedule found, or the kept one. Throws an Error if even one parallel stream breaks a cap.
  Streams allocate(const schedule::Problem& problem) const;
  // The same with its memory, which a second core packs while the task list is made.
  Streams allocate_with_memory(const schedule::Problem& problem) const;

  Streams finish(const schedule::Problem& problem, schedule::Schedule schedule) const;
  bool fits(const Streams& streams) const;
  program::MemoryPlan plan_memory(const schedule::Schedule& schedule) const;

  const program::Program& program;
  const Soc& soc;
  const PlanOptions& options;
  const Caps caps;

 private:
  uint32_t most_lanes(const schedule::Problem& problem) const;
  schedule::Schedule assign(const schedule::Problem& problem, uint32_t lanes, schedule::Effort effort) const;
  // `streams` is the result for the most lanes. It is replaced if it breaks a cap, or if one lane does as well.
  Streams settle(const schedule::Problem& problem, Streams streams) const;
  [[noreturn]] void refuse(const program::TaskList& tasks) const;
};

// No plan with one parallel stream takes less.
timing::Time one_stream_bound(const schedule::Problem& problem);

}  // namespace omc::driver
