#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "schedule/schedule.h"

namespace omc::schedule {

// Where an earlier compile put a launch.
struct KeptPlace {
  std::optional<uint32_t> parallel_stream;  // none if it was labelled or attached
  uint32_t rank = 0;                        // in the task list
};

// One per launch, and a last one for END_GRAPH.
using KeptPlaces = IdVector<LaunchId, std::optional<KeptPlace>>;

// Jobs keep their lanes and their order where that is legal. A new job follows its last dependency on that one's lane,
// which disturbs the fewest events.
Schedule keep_schedule(const Problem& problem, uint32_t parallel_lanes, const KeptPlaces& kept);

// Those of an earlier compile's memory edges that agree with the order which keep_schedule() gives. So they form no
// cycle with today's dependencies.
std::vector<MemoryEdge> legal_edges(const Problem& problem, const KeptPlaces& kept, std::vector<MemoryEdge> edges);

}  // namespace omc::schedule
