#pragma once

#include <optional>

#include "driver/tradeoff.h"

namespace omc::driver {

// The plan whose time and memory cost least, among those found. `memory` is that of the fastest schedule, if it is
// known already.
program::Plan balanced_plan(const Tradeoff& tradeoff, std::optional<program::MemoryPlan> memory);

}  // namespace omc::driver
