#pragma once

#include <cstdint>

#include "memory/footprint.h"

namespace omc::memory {

// An order close to `wanted` whose peak of live bytes is within `budget`, which the order `safe` must meet.
schedule::Order bounded_order(const schedule::Problem& problem, const Footprint& footprint,
                              const schedule::Order& wanted, const schedule::Order& safe, int64_t budget);

}  // namespace omc::memory
