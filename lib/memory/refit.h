#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "memory/blocks.h"

// Uses the offsets of an earlier plan again, for --keep_schedule. They come from a file, so none is trusted.
namespace omc::memory {

// For each buffer, where it lay before, if that is known.
using KeptOffsets = IdVector<BufferId, std::optional<uint64_t>>;

struct Refit {
  program::MemoryPlan plan;
  bool moved = false;   // some kept offset was not safe
  bool shares = false;  // some bytes serve two buffers, one after the other
  std::vector<schedule::MemoryEdge> edges;
};

// Each buffer keeps its offset if that is safe under the schedule and below `cap`, and the others fill the gaps.
// Gives nothing if a buffer that may not move is in the way.
std::optional<Refit> refit(const program::Program& program, const schedule::Schedule& schedule, const KeptOffsets& kept,
                           uint64_t cap);

// The same for one stream that runs `order`, where there are more gaps. To get below `cap`, it also moves the buffers
// that are live near the new ones. Its edges make the result safe for any schedule.
std::optional<Refit> refit_with_edges(const program::Program& program, const schedule::Problem& problem,
                                      const schedule::Order& order, const KeptOffsets& kept, uint64_t cap);

}  // namespace omc::memory
