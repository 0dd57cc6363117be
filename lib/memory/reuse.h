#pragma once

#include <cstdint>
#include <vector>

#include "memory/lifetimes.h"

// For offsets that were planned for one stream and are to serve several.
namespace omc::memory {

// Moves blocks within `ceiling` so that few of those that `parallel` wants live together share bytes.
Offsets spread(const Blocks& blocks, const schedule::Schedule& parallel, Offsets offsets, uint64_t ceiling);

// The orderings that make the offsets safe under any schedule.
std::vector<schedule::MemoryEdge> reuse_edges(const program::Program& program, const Blocks& blocks,
                                              const schedule::Problem& problem, const Offsets& offsets);

}  // namespace omc::memory
