#pragma once

#include <optional>

#include "program/plan.h"
#include "program/regions.h"

namespace omc::driver {

struct RegionPlan {
  program::Plan plan;
  std::optional<uint64_t> max_memory;  // that it was planned for
  // The stream on which a branch ends can be the very stream of its choice. Otherwise it is started like the branch's
  // other streams, and the choice's stream waits for it.
  bool ends_on_outer_stream = false;

  om::StreamId last_stream() const { return plan.tasks.entries.back().stream; }
};

using RegionPlans = IdVector<program::RegionId, RegionPlan>;

// One plan for the draft that the regions were split from.
program::Plan join_plans(const program::Program& whole, const program::Regions& regions, const RegionPlans& plans);

}  // namespace omc::driver
