#pragma once

#include <cstdint>

#include "memory/blocks.h"
#include "schedule/effort.h"

namespace omc::memory {

// Offsets at which two blocks share bytes only if happens-before separates them. The search ends early once the top
// is at `good_enough`.
Offsets pack(const Blocks& blocks, const schedule::Schedule& schedule, schedule::Effort effort,
             uint64_t good_enough = 0);

program::MemoryPlan plan_memory(const program::Program& program, const schedule::Schedule& schedule,
                                schedule::Effort effort);

// Every buffer gets bytes of its own.
program::MemoryPlan plan_memory_without_reuse(program::Program program, const schedule::Schedule& schedule);

}  // namespace omc::memory
