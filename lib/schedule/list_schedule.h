#pragma once

#include <cstdint>
#include <span>

#include "schedule/window.h"

namespace omc::schedule {

// Places the window's jobs in the order of their numbers. The first ones keep the lanes in `kept`.
Arrangement list_schedule(const Window& window, std::span<const uint8_t> kept);

}  // namespace omc::schedule
