#pragma once

#include <cstdint>

#include "driver/tradeoff.h"

namespace omc::driver {

// The fastest plan found whose memory_size is within `cap`. If there is none, the result has no tasks, and the smallest
// memory plan found.
program::Plan plan_within(const Tradeoff& tradeoff, uint64_t cap, schedule::Effort effort);

}  // namespace omc::driver
