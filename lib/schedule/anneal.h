#pragma once

#include <cstdint>

#include "schedule/window.h"

namespace omc::schedule {

// The best arrangement found from `start` in about `trials` trials on each of two cores. The search stops early
// once it is as good as any arrangement can be.
Arrangement anneal(const Window& window, const Arrangement& start, uint64_t trials);

}  // namespace omc::schedule
