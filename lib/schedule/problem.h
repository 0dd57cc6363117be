#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "program/program.h"
#include "support/groups.h"

namespace omc::schedule {

using program::Dependency;
using program::LaunchId;
using timing::Time;
using Order = std::vector<LaunchId>;

// An ordering that the program does not ask for, added so that two buffers can share bytes.
struct MemoryEdge {
  LaunchId from;
  LaunchId to;
};

struct Job {
  Time duration = 0;  // launch overhead included
  timing::Cores cores;
  uint32_t queue_entries = 1;
  program::PinId pin;
  LaunchId leader;        // the first of the jobs that share its stream; itself if there are no others
  Time bottom_level = 0;  // the longest path from its start to the end of the run
};

// The program's launches as the passes here want them, followed by one more job, END_GRAPH, that depends on all.
struct Problem {
  Problem(const program::Program& program, const timing::Machine& machine, std::span<const MemoryEdge> edges = {});

  LaunchId end() const { return LaunchId(jobs.size() - 1); }

  // The order of the task list that always takes the job with the lowest key among those that may come next. Ties
  // break by id. A job that has been passed over `patience` times since its last predecessor goes first.
  Order sorted_by(const IdVector<LaunchId, int64_t>& keys, size_t patience = SIZE_MAX) const;
  // The program's own order, as far as memory edges allow.
  Order in_order() const;
  // By falling bottom level, but with limited patience: a job that nothing urgent needs, such as a weight's gradient,
  // would otherwise come last, overlap with nothing and keep its inputs alive until then.
  Order by_urgency() const;

  timing::Machine machine;
  IdVector<program::PinId, om::StreamInfo> pins;
  IdVector<LaunchId, Job> jobs;
  Groups<LaunchId, Dependency> dependencies;
  Groups<LaunchId, LaunchId> dependants;
  // The jobs that must come earlier, and later, in the task list: a superset of the above.
  Groups<LaunchId, LaunchId> listed_before;
  Groups<LaunchId, LaunchId> listed_after;
};

// Each job's position in `order`.
IdVector<LaunchId, uint32_t> ranks_of(const Order& order);

}  // namespace omc::schedule
