#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/analysis.h"
#include "analysis/costs.h"
#include "timing/machine.h"

namespace omc::analysis {

struct Span {
  timing::Time start = -1;  // both stay -1 for a task that never runs
  timing::Time end = -1;

  bool ran() const { return start >= 0; }
};

// One run under the machine model. It is no measurement.
struct Timeline {
  timing::Machine machine;
  IdVector<TaskId, Span> tasks;    // a kernel's span includes its launch; a wait's starts once its record has ended
  IdVector<ActorId, Span> actors;  // a member's lies inside its task's, after the launch
  IdVector<ActorId, Cost> costs;
  // The task whose end let this one start: the one before it on its stream, its record, or one that gave up its cores.
  // None for a task that starts at time 0, takes no part in the timing or never runs.
  IdVector<TaskId, TaskId> held_by;
  // The task that ends last, the one that held it, and so on back to time 0; in order of time.
  std::vector<TaskId> critical_path;
  timing::Time end = 0;
  bool estimated = false;  // the cost of some task is
};

// Without `overheads` it takes those that the file stores, else the defaults.
Timeline model_timeline(const Analysis& analysis, std::optional<timing::Overheads> overheads = {});

struct Bounds {
  // No schedule of these tasks beats the longest chain of dependencies, or the work of the busiest pool of cores.
  timing::Time dependency_time = 0;
  timing::Time core_time = 0;
  timing::Time event_time = 0;       // the longest chain, with the events that no schedule avoids
  timing::Time one_stream_time = 0;  // all work tasks one after the other
  // No memory plan for this schedule beats the bytes that are live at once in its modelled run.
  uint64_t memory = 0;

  timing::Time time() const { return std::max(dependency_time, core_time); }
  timing::Time time_with_events() const { return std::max(time(), event_time); }
};

Bounds lower_bounds(const Analysis& analysis, const Timeline& timeline);

}  // namespace omc::analysis
