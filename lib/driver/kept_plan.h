#pragma once

#include <cstdint>
#include <vector>

#include "memory/refit.h"
#include "program/draft.h"
#include "schedule/keep.h"
#include "support/error.h"
#include "support/input.h"

namespace omc::driver {

// What an earlier compile decided, in terms of today's launches and buffers.
struct KeptPlan {
  schedule::KeptPlaces places;
  // The rest is known only if omc made the earlier plan.
  std::vector<schedule::MemoryEdge> edges;  // the orderings that a memory cap added
  memory::KeptOffsets offsets;
  uint64_t memory_size = 0;
  bool same_graph = false;  // at most its names have changed

  bool empty() const { return places.empty(); }
};

// Finds the draft's launches in an earlier tasks.json or .om, as `diff` would. If it finds none, it warns and gives an
// empty plan.
KeptPlan read_kept_plan(const Path& earlier, const program::Draft& draft, Diagnostics& diagnostics);

}  // namespace omc::driver
