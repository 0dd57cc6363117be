#pragma once

#include "memory/footprint.h"
#include "schedule/effort.h"

namespace omc::memory {

// An order for one stream with a low peak of live bytes: the program's own, unless another is lower.
schedule::Order lean_order(const schedule::Problem& problem, const Footprint& footprint, schedule::Effort effort);

}  // namespace omc::memory
