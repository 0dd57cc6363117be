#pragma once

#include <cstdint>

#include "schedule/window.h"

namespace omc::schedule {

// The best layout found from `start` in about `trials` trials on each of two cores.
Layout anneal(const Window& window, const Layout& start, uint64_t trials);

}  // namespace omc::schedule
